//! Finds the change of prices that settles the balances, by factoring the blocks' response in the cheaper of two ways.

use super::algebra::{self, WIDTH, add_rows, add_scaled};
use super::block::Block;
use super::recursive::Recursive;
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
            (blocks.iter().map(|block| block.span().lanes).sum::<usize>() as u64, (slots * balances) as u64);
        let per_slot = balances as u64;
        let recursive = slots as u64 * (lanes * lanes * (2 * per_slot + 3) + per_slot * per_slot * (lanes + per_slot));
        let dense = lanes * rows * (rows + 2 * slots as u64) / 2 + rows * rows * rows / 6;
        (recursive.min(dense) <= (MOST_WORK * slots) as u64 * lanes.max(1)).then(|| {
            if recursive <= dense {
                Self::Recursive(Recursive::new(slots, balances, blocks))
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

    pub fn factor<'a>(&mut self, blocks: impl Iterator<Item = &'a Block>, sums: impl Iterator<Item = &'a DenseSum>) {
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
