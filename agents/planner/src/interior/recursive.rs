//! Factors the balances' response slot by slot, as a Kalman filter would.

use std::cmp::Reverse;
use std::mem::{swap, take};

use super::algebra::{self, WIDTH, whole};
use super::block::Block;
use super::explained::Explained;
use super::response::{Response, Transition};

/// The factor has the response's own form, so it takes its place: `direct` becomes each slot's factors, and `input`
/// what the slot's prices do to the lanes beyond what earlier slots explain.
pub struct Recursive {
    response: Response,
    /// By slot: how many vectors of lanes, from the first, are in use. A programme's are idle outside its window,
    /// and what is left in them does no harm, since an idle lane is neither read nor kept.
    vectors: Vec<usize>,
}

/// What goes from slot to slot, and room to work in.
struct Filter {
    lanes: usize,
    explained: Explained,
    seen: Vec<f64>,
    diagonal: Vec<f64>,
}

/// Calls `work` with the numbers of balances and lanes, as constants where they are a small home's. The loops
/// over them are so short that they would otherwise be mostly overhead.
#[inline(always)]
fn unrolled(balances: usize, vectors: usize, mut work: impl FnMut(usize, usize)) {
    match (balances, vectors) {
        (1, 1) => work(1, WIDTH),
        (1, _) => work(1, vectors * WIDTH),
        _ => work(balances, vectors * WIDTH),
    }
}

/// So the lanes that are idle in a slot are mostly the last ones.
fn lasting_first<'a>(blocks: impl Iterator<Item = &'a Block>) -> Vec<&'a Block> {
    let mut blocks: Vec<&Block> = blocks.collect();
    blocks.sort_by_key(|block| Reverse(block.span().slots.len()));
    blocks
}

impl Recursive {
    pub fn new(slots: usize, balances: usize, blocks: &[Block]) -> Self {
        let (mut vectors, mut lanes) = (vec![1; slots], 0);
        for span in lasting_first(blocks.iter()).into_iter().map(Block::span).filter(|span| span.lanes > 0) {
            lanes += span.lanes;
            vectors[span.slots].fill(lanes.div_ceil(WIDTH));
        }
        Self { response: Response::new(slots, balances), vectors }
    }

    pub fn factor<'a>(&mut self, blocks: impl Iterator<Item = &'a Block>) {
        self.response.gather(lasting_first(blocks).into_iter());
        let Response { lanes, balances, .. } = self.response;
        let (mut direct, mut input) = (take(&mut self.response.direct), take(&mut self.response.input));
        let mut filter =
            Filter { lanes, explained: Explained::new(lanes), seen: vec![0.0; lanes], diagonal: vec![0.0; balances] };
        for (slot, &vectors) in self.vectors.iter().enumerate() {
            let (direct, input) = (&mut direct[slot * balances * balances..], &mut input[slot * balances * lanes..]);
            let output = &self.response.output[slot * balances * lanes..];
            unrolled(
                balances,
                vectors,
                #[inline(always)]
                |balances, width| {
                    filter.take_in(balances, self.response.transition(slot).of_first(width), direct, input, output)
                },
            );
        }
        (self.response.direct, self.response.input) = (direct, input);
    }

    pub fn solve(&self, values: &mut [f64]) {
        let [mut state, mut next] = [(); 2].map(|()| vec![0.0; self.response.lanes]);
        let (mut state, mut next) = (&mut state[..], &mut next[..]);
        for (slot, &vectors) in self.vectors.iter().enumerate() {
            unrolled(
                self.response.balances,
                vectors,
                #[inline(always)]
                |balances, width| {
                    self.forward(slot, &mut values[slot * balances..][..balances], &state[..width], &mut next[..width])
                },
            );
            swap(&mut state, &mut next);
        }
        state.fill(0.0);
        next.fill(0.0);
        for (slot, &vectors) in self.vectors.iter().enumerate().rev() {
            unrolled(
                self.response.balances,
                vectors,
                #[inline(always)]
                |balances, width| {
                    self.backward(slot, &mut values[slot * balances..][..balances], &state[..width], &mut next[..width])
                },
            );
            swap(&mut state, &mut next);
        }
    }

    #[inline(always)]
    fn forward(&self, slot: usize, values: &mut [f64], state: &[f64], next: &mut [f64]) {
        let (Response { lanes, direct, input, output, .. }, balances, width) =
            (&self.response, values.len(), state.len());
        let row = |balance: usize| (slot * balances + balance) * lanes;
        for (balance, value) in values.iter_mut().enumerate() {
            *value -= whole::dot(&output[row(balance)..][..width], state);
        }
        algebra::forward(&direct[slot * balances * balances..], values);
        self.response.transition(slot).of_first(width).apply(state, values[0], &input[row(0)..][..width], next);
        for (balance, &value) in values.iter().enumerate().skip(1) {
            whole::add_scaled(next, value, &input[row(balance)..][..width]);
        }
    }

    #[inline(always)]
    fn backward(&self, slot: usize, values: &mut [f64], state: &[f64], next: &mut [f64]) {
        let (Response { lanes, direct, input, output, .. }, balances, width) =
            (&self.response, values.len(), state.len());
        let row = |balance: usize| (slot * balances + balance) * lanes;
        let factors = &direct[slot * balances * balances..];
        for (balance, value) in values.iter_mut().enumerate() {
            *value -= whole::dot(&input[row(balance)..][..width], state) * factors[balance * balances + balance];
        }
        algebra::backward(factors, values);
        self.response.transition(slot).of_first(width).apply_transposed(
            state,
            values[0],
            &output[row(0)..][..width],
            next,
        );
        for (balance, &value) in values.iter().enumerate().skip(1) {
            whole::add_scaled(next, value, &output[row(balance)..][..width]);
        }
    }
}

impl Filter {
    /// Factors one slot. Its rows of the response are the first of those given.
    #[inline(always)]
    fn take_in(
        &mut self,
        balances: usize,
        transition: Transition,
        direct: &mut [f64],
        input: &mut [f64],
        output: &[f64],
    ) {
        let (lanes, width) = (self.lanes, transition.kept.len());
        let seen = &mut self.seen[..width];
        for balance in 0..balances {
            self.explained.times(&output[balance * lanes..][..width], seen);
            self.diagonal[balance] = direct[balance * balances + balance];
            for other in 0..=balance {
                direct[balance * balances + other] -= whole::dot(&output[other * lanes..][..width], seen);
            }
            transition.subtract(seen, &mut input[balance * lanes..][..width]);
        }
        algebra::factor(direct, balances, |balance| self.diagonal[balance]);

        self.explained.carry_and_add(transition, direct[0], &input[..width]);
        for balance in 1..balances {
            let (earlier, own) = input.split_at_mut(balance * lanes);
            let (own, factors) = (&mut own[..width], &direct[balance * balances..][..balances]);
            for other in 0..balance {
                whole::add_scaled(own, -factors[other], &earlier[other * lanes..][..width]);
            }
            self.explained.add(factors[balance], own);
        }
    }
}
