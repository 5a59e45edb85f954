//! What the slots so far explain of the lanes: the symmetric matrix that the recursive factorisation carries along.

use std::array::from_fn;

use super::algebra::{Vector, WIDTH};
use super::response::Transition;

/// It is kept in strips of [`WIDTH`] columns, so the inner loops run over all the rows and are long enough to pay.
/// Each method works on as many of the first lanes as its arguments have.
pub struct Explained {
    lanes: usize,
    /// By strip and row.
    strips: Vec<Vector<WIDTH>>,
    scratch: Vec<Vector<WIDTH>>,
}

impl Explained {
    pub fn new(lanes: usize) -> Self {
        let [strips, scratch] = [(); 2].map(|()| vec![[0.0; WIDTH]; lanes * lanes / WIDTH]);
        Self { lanes, strips, scratch }
    }

    #[inline(always)]
    pub fn times(&self, vector: &[f64], product: &mut [f64]) {
        for (strip, product) in product.as_chunks_mut().0.iter_mut().enumerate() {
            let rows = self.strips[strip * self.lanes..][..vector.len()].as_chunks::<2>().0;
            *product = rows.iter().zip(vector.as_chunks::<2>().0).fold([0.0; WIDTH], |sum, ([a, b], [of_a, of_b])| {
                from_fn(|part| sum[part] + (of_a * a[part] + of_b * b[part]))
            });
        }
    }

    /// Adds `factor × vector × vectorᵀ`.
    #[inline(always)]
    pub fn add(&mut self, factor: f64, vector: &[f64]) {
        for (strip, columns) in vector.as_chunks::<WIDTH>().0.iter().enumerate() {
            let columns = columns.map(|value| factor * value);
            for (row, value) in self.strips[strip * self.lanes..].iter_mut().zip(vector) {
                *row = from_fn(|part| row[part] + value * columns[part]);
            }
        }
    }

    /// Becomes `transition × itself × transitionᵀ`, and does [`Self::add`] in the same pass.
    #[inline(always)]
    pub fn carry_and_add(&mut self, transition: Transition, factor: f64, vector: &[f64]) {
        let (lanes, width, kept) = (self.lanes, vector.len(), transition.kept);
        let rows = |strip: usize| strip * lanes..strip * lanes + width;
        let strips = kept.as_chunks::<WIDTH>().0.iter().zip(vector.as_chunks::<WIDTH>().0).enumerate();
        for (strip, (&keeps, columns)) in strips {
            let (own, columns) = (&mut self.strips[rows(strip)], columns.map(|value| factor * value));
            if transition.entries().next().is_none() {
                for (row, (kept, value)) in own.iter_mut().zip(kept.iter().zip(vector)) {
                    *row = from_fn(|part| kept * keeps[part] * row[part] + value * columns[part]);
                }
                continue;
            }
            let half = &mut self.scratch[rows(strip)];
            half.iter_mut().zip(own.iter().zip(kept)).for_each(|(half, (row, kept))| *half = row.map(|at| kept * at));
            for (to, from, value) in transition.entries() {
                half[to] = from_fn(|part| half[to][part] + value * own[from][part]);
            }
            for (row, (half, value)) in own.iter_mut().zip(half.iter().zip(vector)) {
                *row = from_fn(|part| keeps[part] * half[part] + value * columns[part]);
            }
        }
        for (to, from, value) in transition.entries() {
            let pairs = self.strips[rows(to / WIDTH)].iter_mut().zip(&self.scratch[rows(from / WIDTH)]);
            pairs.for_each(|(row, half)| row[to % WIDTH] += value * half[from % WIDTH]);
        }
    }
}
