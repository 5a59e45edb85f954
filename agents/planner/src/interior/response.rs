//! How the balances answer to their prices: a symmetric matrix with a row for each slot and balance, kept in the small
//! form that chains give it (it is quasi-separable).
//!
//! Within a slot an entry is `direct`. Between a slot and an earlier one it is `output · transitions × input`, with
//! the transitions of the slots between them: the earlier price moves a few lanes, which carry that on in time.

use std::array::from_fn;

use super::algebra::{Matrix, WIDTH, add_scaled, whole};
use super::block::Block;

#[derive(Default)]
pub struct Response {
    pub slots: usize,
    pub balances: usize,
    /// Rounded up to whole vectors, and never 0.
    pub lanes: usize,
    /// By slot and two balances.
    pub direct: Vec<f64>,
    /// By slot, balance and lane.
    pub input: Vec<f64>,
    pub output: Vec<f64>,
    /// The transitions' diagonals, by slot and lane.
    kept: Vec<f64>,
    /// The places of their other entries, as row and column, and their values by slot.
    crossings: Vec<(usize, usize)>,
    crossed: Vec<f64>,
}

/// One block's part of a response. Each list begins at its first place there.
pub struct Lanes<'a> {
    balances: usize,
    /// Of the whole response.
    lanes: usize,
    crossings: usize,
    direct: &'a mut [f64],
    input: &'a mut [f64],
    output: &'a mut [f64],
    kept: &'a mut [f64],
    crossed: &'a mut [f64],
}

/// What one slot does to the lanes.
#[derive(Clone, Copy)]
pub struct Transition<'a> {
    /// Its diagonal.
    pub kept: &'a [f64],
    crossings: &'a [(usize, usize)],
    crossed: &'a [f64],
}

fn crossings(order: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..order).flat_map(move |row| (0..order).map(move |column| (row, column))).filter(|(row, column)| row != column)
}

impl Response {
    pub fn new(slots: usize, balances: usize) -> Self {
        Self { slots, balances, ..Self::default() }
    }

    /// Becomes the response of these blocks together.
    pub fn gather<'a>(&mut self, blocks: impl Iterator<Item = &'a Block> + Clone) {
        self.crossings.clear();
        let (mut lanes, mut places) = (0, Vec::new());
        for span in blocks.clone().map(Block::span) {
            places.push((lanes, self.crossings.len()));
            self.crossings.extend(crossings(span.coupled).map(|(row, column)| (lanes + row, lanes + column)));
            lanes += span.lanes;
        }
        self.lanes = lanes.max(1).next_multiple_of(WIDTH);
        for (values, per_slot) in [
            (&mut self.direct, self.balances * self.balances),
            (&mut self.input, self.balances * self.lanes),
            (&mut self.output, self.balances * self.lanes),
            (&mut self.kept, self.lanes),
            (&mut self.crossed, self.crossings.len()),
        ] {
            values.clear();
            values.resize(self.slots * per_slot, 0.0);
        }
        for (block, (first_lane, first_crossing)) in blocks.zip(places) {
            block.respond(Lanes {
                balances: self.balances,
                lanes: self.lanes,
                crossings: self.crossings.len(),
                direct: &mut self.direct,
                input: &mut self.input[first_lane..],
                output: &mut self.output[first_lane..],
                kept: &mut self.kept[first_lane..],
                crossed: &mut self.crossed[first_crossing..],
            });
        }
    }

    #[inline(always)]
    pub fn transition(&self, slot: usize) -> Transition<'_> {
        let count = self.crossings.len();
        Transition {
            kept: &self.kept[slot * self.lanes..][..self.lanes],
            crossings: &self.crossings,
            crossed: &self.crossed[slot * count..][..count],
        }
    }
}

impl Transition<'_> {
    /// Those off the diagonal: row, column and value.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.crossings.iter().zip(self.crossed).map(|(&(row, column), &value)| (row, column, value))
    }

    /// Sets `to` to `transition × from + factor × more`.
    #[inline(always)]
    pub fn apply(&self, from: &[f64], factor: f64, more: &[f64], to: &mut [f64]) {
        self.apply_diagonal(from, factor, more, to);
        self.entries().for_each(|(row, column, value)| to[row] += value * from[column]);
    }

    #[inline(always)]
    pub fn apply_transposed(&self, from: &[f64], factor: f64, more: &[f64], to: &mut [f64]) {
        self.apply_diagonal(from, factor, more, to);
        self.entries().for_each(|(row, column, value)| to[column] += value * from[row]);
    }

    #[inline(always)]
    fn apply_diagonal(&self, from: &[f64], factor: f64, more: &[f64], to: &mut [f64]) {
        let [kept, from, more] = [self.kept, from, more].map(|row| row.as_chunks::<WIDTH>().0);
        for ((to, &kept), (&from, &more)) in
            to.as_chunks_mut::<WIDTH>().0.iter_mut().zip(kept).zip(from.iter().zip(more))
        {
            *to = from_fn(|part| kept[part] * from[part] + factor * more[part]);
        }
    }

    /// Takes `transition × from` off `to`.
    #[inline(always)]
    pub fn subtract(&self, from: &[f64], to: &mut [f64]) {
        whole::update(to, from, self.kept, |to, from, kept| to - kept * from);
        self.entries().for_each(|(row, column, value)| to[row] -= value * from[column]);
    }

    /// What it does to the first lanes alone.
    #[inline(always)]
    pub fn of_first(self, lanes: usize) -> Self {
        Self { kept: &self.kept[..lanes], ..self }
    }

    /// Applies it to the first `used` columns of a matrix that has a row of `width` for each lane.
    #[inline(always)]
    pub fn apply_to_columns(&self, from: &[f64], to: &mut [f64], width: usize, used: usize) {
        for ((to, from), kept) in to.chunks_exact_mut(width).zip(from.chunks_exact(width)).zip(self.kept) {
            to[..used].iter_mut().zip(from).for_each(|(to, from)| *to = kept * from);
        }
        for (row, column, value) in self.entries() {
            add_scaled(&mut to[row * width..][..used], value, &from[column * width..]);
        }
    }
}

impl Lanes<'_> {
    #[inline(always)]
    fn place(&self, slot: usize, balance: usize, lane: usize) -> usize {
        (slot * self.balances + balance) * self.lanes + lane
    }

    #[inline(always)]
    pub fn add_direct(&mut self, slot: usize, balance: usize, other: usize, value: f64) {
        let balances = self.balances;
        self.direct[(slot * balances + balance) * balances + other] += value;
    }

    /// Adds to an entry and to its mirror image.
    #[inline(always)]
    pub fn add_pair(&mut self, slot: usize, balance: usize, other: usize, value: f64) {
        self.add_direct(slot, balance, other, value);
        self.add_direct(slot, other, balance, value);
    }

    #[inline(always)]
    pub fn add_input(&mut self, slot: usize, balance: usize, lane: usize, value: f64) {
        let place = self.place(slot, balance, lane);
        self.input[place] += value;
    }

    #[inline(always)]
    pub fn add_output(&mut self, slot: usize, balance: usize, lane: usize, value: f64) {
        let place = self.place(slot, balance, lane);
        self.output[place] += value;
    }

    /// The lane passes this slot unchanged. Without this or a transition, it is emptied.
    #[inline(always)]
    pub fn keep(&mut self, slot: usize, lane: usize) {
        self.kept[slot * self.lanes + lane] = 1.0;
    }

    #[inline(always)]
    pub fn set_transition<const N: usize>(&mut self, slot: usize, transition: &Matrix<N>) {
        let mut crossing = slot * self.crossings;
        for (row, values) in transition.iter().enumerate() {
            for (column, &value) in values.iter().enumerate() {
                if row == column {
                    self.kept[slot * self.lanes + row] = value;
                } else {
                    self.crossed[crossing] = value;
                    crossing += 1;
                }
            }
        }
    }
}
