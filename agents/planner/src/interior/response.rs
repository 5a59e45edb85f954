//! How the balances answer to their prices: a symmetric matrix with a row for each slot and balance, kept in the small
//! form that chains give it (it is quasi-separable).
//!
//! Within a slot an entry is `direct`. Between a slot and an earlier one it is `output · transitions × input`, with
//! the transitions of the slots between them: the earlier price moves a few lanes, which carry that on in time.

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

/// One block's part of a response.
pub struct Lanes<'a> {
    response: &'a mut Response,
    first_lane: usize,
    first_crossing: usize,
}

/// What one slot does to the lanes.
#[derive(Clone, Copy)]
pub struct Transition<'a> {
    kept: &'a [f64],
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
        for (count, coupled) in blocks.clone().map(|block| block.lanes()) {
            places.push((lanes, self.crossings.len()));
            self.crossings.extend(crossings(coupled).map(|(row, column)| (lanes + row, lanes + column)));
            lanes += count;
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
            block.respond(&mut Lanes { response: self, first_lane, first_crossing });
        }
    }

    /// How many lanes, from the first and in whole vectors, the slot reads, feeds or keeps.
    pub fn lanes_in_use(&self, slot: usize) -> usize {
        let of_slot = slot * self.balances * self.lanes..(slot + 1) * self.balances * self.lanes;
        let rows = [&self.input[of_slot.clone()], &self.output[of_slot], self.transition(slot).kept];
        let used = |row: &[f64]| row.iter().rposition(|&value| value != 0.0).map_or(0, |last| last + 1);
        let crossed = self.crossings.last().map_or(0, |&(row, _)| row + 1);
        let rows = rows.into_iter().flat_map(|rows| rows.chunks_exact(self.lanes));
        rows.map(used).fold(crossed, usize::max).next_multiple_of(WIDTH)
    }

    #[inline]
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
    fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.crossings.iter().zip(self.crossed).map(|(&(row, column), &value)| (row, column, value))
    }

    #[inline]
    fn scale(&self, from: &[f64], to: &mut [f64]) {
        whole::update(to, from, self.kept, |_, from, kept| kept * from);
    }

    #[inline]
    pub fn apply(&self, from: &[f64], to: &mut [f64]) {
        self.scale(from, to);
        self.entries().for_each(|(row, column, value)| to[row] += value * from[column]);
    }

    #[inline]
    pub fn apply_transposed(&self, from: &[f64], to: &mut [f64]) {
        self.scale(from, to);
        self.entries().for_each(|(row, column, value)| to[column] += value * from[row]);
    }

    /// What it does to the first lanes alone.
    #[inline]
    pub fn of_first(self, lanes: usize) -> Self {
        Self { kept: &self.kept[..lanes], ..self }
    }

    /// Replaces a square matrix, whose rows have room for `lanes`, by `transition × matrix × transitionᵀ`.
    #[inline]
    pub fn apply_on_both_sides(&self, matrix: &mut [f64], scratch: &mut [f64], lanes: usize) {
        if self.crossings.is_empty() {
            for (row, kept) in matrix.chunks_exact_mut(lanes).zip(self.kept) {
                whole::update(row, self.kept, self.kept, |entry, other, _| kept * other * entry);
            }
            return;
        }
        let rows = scratch.chunks_exact_mut(lanes).zip(matrix.chunks_exact(lanes));
        rows.zip(self.kept).for_each(|((to, from), kept)| whole::update(to, from, self.kept, |_, from, _| kept * from));
        for (row, column, value) in self.entries() {
            whole::add_scaled(&mut scratch[row * lanes..][..self.kept.len()], value, &matrix[column * lanes..]);
        }
        scratch
            .chunks_exact(lanes)
            .zip(matrix.chunks_exact_mut(lanes))
            .take(self.kept.len())
            .for_each(|(from, to)| self.apply(from, to));
    }

    /// Applies it to the first `used` columns of a matrix that has a row of `width` for each lane.
    #[inline]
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
    #[inline]
    fn place(&self, slot: usize, balance: usize, lane: usize) -> usize {
        (slot * self.response.balances + balance) * self.response.lanes + self.first_lane + lane
    }

    #[inline]
    pub fn add_direct(&mut self, slot: usize, balance: usize, other: usize, value: f64) {
        let balances = self.response.balances;
        self.response.direct[(slot * balances + balance) * balances + other] += value;
    }

    /// Adds to an entry and to its mirror image.
    #[inline]
    pub fn add_pair(&mut self, slot: usize, balance: usize, other: usize, value: f64) {
        self.add_direct(slot, balance, other, value);
        self.add_direct(slot, other, balance, value);
    }

    #[inline]
    pub fn add_input(&mut self, slot: usize, balance: usize, lane: usize, value: f64) {
        let place = self.place(slot, balance, lane);
        self.response.input[place] += value;
    }

    #[inline]
    pub fn add_output(&mut self, slot: usize, balance: usize, lane: usize, value: f64) {
        let place = self.place(slot, balance, lane);
        self.response.output[place] += value;
    }

    /// The lane passes this slot unchanged. Without this or a transition, it is emptied.
    #[inline]
    pub fn keep(&mut self, slot: usize, lane: usize) {
        self.response.kept[slot * self.response.lanes + self.first_lane + lane] = 1.0;
    }

    #[inline]
    pub fn set_transition<const N: usize>(&mut self, slot: usize, transition: &Matrix<N>) {
        let mut crossing = slot * self.response.crossings.len() + self.first_crossing;
        for (row, values) in transition.iter().enumerate() {
            for (column, &value) in values.iter().enumerate() {
                if row == column {
                    self.response.kept[slot * self.response.lanes + self.first_lane + row] = value;
                } else {
                    self.response.crossed[crossing] = value;
                    crossing += 1;
                }
            }
        }
    }
}
