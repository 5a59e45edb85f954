//! Finds the change of prices that settles the balances, by factoring the blocks' response in the cheaper of two ways.

use super::algebra::{self, WIDTH, add_rows, add_scaled, whole};
use super::block::Block;
use super::response::Response;

/// So many blocks' responses fit in the fastest cache together.
pub const BLOCKS_AT_ONCE: usize = 4;
/// Beyond this many multiplications for each lane and slot, a general sparse factorisation does better. Only hundreds
/// of stores under dozens of balances get there.
const MOST_WORK: usize = 20_000;

pub enum Schur {
    /// Slot by slot, as a Kalman filter would. Linear in the slots, and quadratic in the lanes: for a house.
    Recursive(Recursive),
    /// As one matrix. Linear in the lanes, and cubic in the slots: for many stores.
    Dense(Dense),
}

impl Schur {
    pub fn new(slots: usize, balances: usize, blocks: &[Block]) -> Option<Self> {
        let (lanes, rows) =
            (blocks.iter().map(|block| block.lanes().0).sum::<usize>() as u64, (slots * balances) as u64);
        let per_slot = balances as u64;
        let recursive = slots as u64 * (lanes * lanes * (2 * per_slot + 3) + per_slot * per_slot * (lanes + per_slot));
        let dense = lanes * rows * (rows + 2 * slots as u64) / 2 + rows * rows * rows / 6;
        (recursive.min(dense) <= (MOST_WORK * slots) as u64 * lanes.max(1)).then(|| {
            if recursive <= dense {
                Self::Recursive(Recursive { response: Response::new(slots, balances) })
            } else {
                Self::Dense(Dense { slots, balances, factors: Vec::new() })
            }
        })
    }

    /// What the blocks' responses must be added to before [`Self::factor`], if anything.
    pub fn dense_sum(&self) -> Option<DenseSum> {
        match self {
            Self::Recursive(_) => None,
            Self::Dense(dense) => Some(DenseSum::new(dense.slots, dense.balances)),
        }
    }

    pub fn factor<'a>(
        &mut self,
        blocks: impl Iterator<Item = &'a Block> + Clone,
        sums: impl Iterator<Item = &'a DenseSum>,
    ) {
        match self {
            Self::Recursive(recursive) => recursive.factor(blocks),
            Self::Dense(dense) => dense.factor(sums),
        }
    }

    pub fn solve(&self, values: &mut [f64]) {
        match self {
            Self::Recursive(recursive) => recursive.solve(values),
            Self::Dense(dense) => {
                algebra::forward(&dense.factors, values);
                algebra::backward(&dense.factors, values);
            }
        }
    }
}

/// The factor has the response's own form, so it takes its place: `direct` becomes each slot's factors, and `input`
/// what the slot's prices do to the lanes beyond what earlier slots explain.
pub struct Recursive {
    response: Response,
}

impl Recursive {
    fn factor<'a>(&mut self, blocks: impl Iterator<Item = &'a Block> + Clone) {
        self.response.gather(blocks);
        let Response { lanes, balances, .. } = self.response;
        // A programme's lanes are idle outside its window. Each is worked on for one more slot, which empties it.
        let widths = (0..self.response.slots).scan(0, |before, slot| {
            let in_use = self.response.lanes_in_use(slot);
            Some(std::mem::replace(before, in_use).max(in_use))
        });
        let widths: Vec<usize> = widths.collect();
        let (mut direct, mut input) =
            (std::mem::take(&mut self.response.direct), std::mem::take(&mut self.response.input));
        let [mut explained, mut scratch] = [(); 2].map(|()| vec![0.0; lanes * lanes]);
        let [mut seen, mut carried] = [(); 2].map(|()| vec![0.0; lanes]);
        let mut diagonal = vec![0.0; balances];
        let slots = direct.chunks_exact_mut(balances * balances).zip(input.chunks_exact_mut(balances * lanes));
        for (slot, (direct, input)) in slots.enumerate() {
            let width = widths[slot];
            let transition = self.response.transition(slot).of_first(width);
            let (seen, carried) = (&mut seen[..width], &mut carried[..width]);
            let output = self.response.output[slot * balances * lanes..][..balances * lanes].chunks_exact(lanes);
            for (balance, (own, input)) in output.clone().zip(input.chunks_exact_mut(lanes)).enumerate() {
                seen.iter_mut()
                    .zip(explained.chunks_exact(lanes))
                    .for_each(|(seen, row)| *seen = whole::dot(row, &own[..width]));
                diagonal[balance] = direct[balance * balances + balance];
                for (entry, other) in direct[balance * balances..][..=balance].iter_mut().zip(output.clone()) {
                    *entry -= whole::dot(other, seen);
                }
                transition.apply(seen, carried);
                whole::add_scaled(input, -1.0, carried);
            }
            algebra::factor(direct, balances, |balance| diagonal[balance]);

            transition.apply_on_both_sides(&mut explained, &mut scratch, lanes);
            for (balance, factors) in direct.chunks_exact(balances).enumerate() {
                let (earlier, own) = input[..(balance + 1) * lanes].split_at_mut(balance * lanes);
                let own = &mut own[..width];
                earlier
                    .chunks_exact(lanes)
                    .zip(factors)
                    .for_each(|(other, factor)| whole::add_scaled(own, -factor, other));
                for (row, value) in explained.chunks_exact_mut(lanes).zip(own.iter()) {
                    whole::add_scaled(row, value * factors[balance], own);
                }
            }
        }
        (self.response.direct, self.response.input) = (direct, input);
    }

    fn solve(&self, values: &mut [f64]) {
        let Response { lanes, balances, ref direct, ref input, ref output, .. } = self.response;
        let slots = || {
            let of_lanes = input.chunks_exact(balances * lanes).zip(output.chunks_exact(balances * lanes));
            direct.chunks_exact(balances * balances).zip(of_lanes).enumerate()
        };
        let [mut state, mut next] = [(); 2].map(|()| vec![0.0; lanes]);
        for ((slot, (factors, (input, output))), values) in slots().zip(values.chunks_exact_mut(balances)) {
            values
                .iter_mut()
                .zip(output.chunks_exact(lanes))
                .for_each(|(value, row)| *value -= whole::dot(row, &state));
            algebra::forward(factors, values);
            self.response.transition(slot).apply(&state, &mut next);
            values
                .iter()
                .zip(input.chunks_exact(lanes))
                .for_each(|(&value, row)| whole::add_scaled(&mut next, value, row));
            std::mem::swap(&mut state, &mut next);
        }
        state.fill(0.0);
        for ((slot, (factors, (input, output))), values) in slots().zip(values.chunks_exact_mut(balances)).rev() {
            for (balance, (value, row)) in values.iter_mut().zip(input.chunks_exact(lanes)).enumerate() {
                *value -= whole::dot(row, &state) * factors[balance * balances + balance];
            }
            algebra::backward(factors, values);
            self.response.transition(slot).apply_transposed(&state, &mut next);
            values
                .iter()
                .zip(output.chunks_exact(lanes))
                .for_each(|(&value, row)| whole::add_scaled(&mut next, value, row));
            std::mem::swap(&mut state, &mut next);
        }
    }
}

pub struct Dense {
    slots: usize,
    balances: usize,
    factors: Vec<f64>,
}

impl Dense {
    fn factor<'a>(&mut self, sums: impl Iterator<Item = &'a DenseSum>) {
        let rows = self.slots * self.balances;
        self.factors.clear();
        self.factors.resize(rows * rows, 0.0);
        sums.for_each(|sum| add_scaled(&mut self.factors, 1.0, &sum.matrix));
        let diagonal: Vec<f64> = self.factors.iter().step_by(rows + 1).copied().collect();
        algebra::factor(&mut self.factors, rows, |row| diagonal[row]);
    }
}

/// The response of some of the blocks, as the lower triangle of one matrix.
pub struct DenseSum {
    matrix: Vec<f64>,
    response: Response,
    /// By lane and row: what that row's price has become in that lane, before and after a slot.
    carried: [Vec<f64>; 2],
}

impl DenseSum {
    fn new(slots: usize, balances: usize) -> Self {
        let matrix = vec![0.0; (slots * balances).pow(2)];
        Self { matrix, response: Response::new(slots, balances), carried: Default::default() }
    }

    pub fn clear(&mut self) {
        self.matrix.fill(0.0);
    }

    pub fn add(&mut self, blocks: &[Block]) {
        self.response.gather(blocks.iter());
        let Response { slots, lanes, balances, ref direct, ref input, ref output, .. } = self.response;
        let (rows, [carried, next]) = (slots * balances, &mut self.carried);
        carried.resize(lanes * rows, 0.0);
        next.resize(lanes * rows, 0.0);
        for slot in 0..slots {
            let earlier = slot * balances;
            self.response.transition(slot).apply_to_columns(carried, next, rows, earlier);
            for row in earlier..earlier + balances {
                let (past, present) = self.matrix[row * rows..].split_at_mut(earlier);
                for (output, carried) in
                    output[row * lanes..].as_chunks().0.iter().zip(carried.chunks_exact(WIDTH * rows))
                {
                    if *output != [0.0; WIDTH] {
                        add_rows(past, output, carried);
                    }
                }
                add_scaled(present, 1.0, &direct[row * balances..][..balances]);
                next.chunks_exact_mut(rows).zip(&input[row * lanes..]).for_each(|(lane, &input)| lane[row] = input);
            }
            std::mem::swap(carried, next);
        }
    }
}
