//! Two numbers that are worked on alike, which every processor does in one instruction.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Default)]
pub struct Pair(pub [f64; 2]);

impl Pair {
    #[inline(always)]
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self([change(self.0[0]), change(self.0[1])])
    }

    #[inline(always)]
    fn with(self, other: Self, join: impl Fn(f64, f64) -> f64) -> Self {
        Self([join(self.0[0], other.0[0]), join(self.0[1], other.0[1])])
    }

    /// Quicker than [`f64::min`], which also looks for NaN.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.with(other, |own, other| if own < other { own } else { other })
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.with(other, |own, other| if own > other { own } else { other })
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.0[0] + self.0[1]
    }
}

impl From<f64> for Pair {
    #[inline(always)]
    fn from(both: f64) -> Self {
        Self([both; 2])
    }
}

macro_rules! on_each {
    ($($operator:ident::$method:ident),*) => {$(
        impl<Other: Into<Pair>> $operator<Other> for Pair {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                self.with(other.into(), f64::$method)
            }
        }
    )*};
}

on_each!(Add::add, Sub::sub, Mul::mul);
