//! The few dense kernels that the solver spends its time in, written so that the compiler vectorises them.

use std::array::from_fn;

/// Sums are kept in this many parts, since the compiler may not reorder them itself.
pub const WIDTH: usize = 4;
/// A pivot that rounding has taken below this share of its row's diagonal is raised to it.
const LEAST_PIVOT: f64 = 1e-14;

pub type Vector<const N: usize> = [f64; N];
/// In rows.
pub type Matrix<const N: usize> = [[f64; N]; N];

#[inline]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<WIDTH>(), right[..left.len()].as_chunks::<WIDTH>());
    let mut sums = [0.0; WIDTH];
    for (left, right) in left.iter().zip(right) {
        sums = from_fn(|part| sums[part] + left[part] * right[part]);
    }
    left_rest.iter().zip(right_rest).fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, (a, b)| sum + a * b)
}

#[inline]
pub fn dot_abs(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| (left * right).abs()).sum()
}

#[inline]
pub fn add_scaled(sum: &mut [f64], factor: f64, values: &[f64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// [`add_scaled`] for each row of a matrix, in one pass over `sum`.
#[inline]
pub fn add_rows(sum: &mut [f64], factors: &Vector<WIDTH>, matrix: &[f64]) {
    let [a, b, c, d]: [&[f64]; WIDTH] = from_fn(|row| &matrix[row * (matrix.len() / WIDTH)..][..sum.len()]);
    for (index, sum) in sum.iter_mut().enumerate() {
        *sum += (factors[0] * a[index] + factors[1] * b[index]) + (factors[2] * c[index] + factors[3] * d[index]);
    }
}

/// [`dot`] and its like for rows of whole vectors. Short rows would otherwise spend most of their time on remainders.
pub mod whole {
    use super::{WIDTH, from_fn};

    #[inline(always)]
    pub fn dot(left: &[f64], right: &[f64]) -> f64 {
        let mut sums = [0.0; WIDTH];
        for (left, right) in left.as_chunks::<WIDTH>().0.iter().zip(right.as_chunks::<WIDTH>().0) {
            sums = from_fn(|part| sums[part] + left[part] * right[part]);
        }
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    }

    /// Sets each of `to` from what it was, and from its counterparts in `one` and `other`.
    #[inline(always)]
    pub fn update(to: &mut [f64], one: &[f64], other: &[f64], new: impl Fn(f64, f64, f64) -> f64) {
        let sources = one.as_chunks::<WIDTH>().0.iter().zip(other.as_chunks::<WIDTH>().0);
        for (to, (&one, &other)) in to.as_chunks_mut::<WIDTH>().0.iter_mut().zip(sources) {
            *to = from_fn(|part| new(to[part], one[part], other[part]));
        }
    }

    #[inline(always)]
    pub fn add_scaled(sum: &mut [f64], factor: f64, values: &[f64]) {
        update(sum, values, values, |sum, value, _| sum + factor * value);
    }
}

#[inline(always)]
pub fn inner<const N: usize>(left: &Vector<N>, right: &Vector<N>) -> f64 {
    (0..N).map(|index| left[index] * right[index]).sum()
}

#[inline(always)]
pub fn times<const N: usize>(matrix: &Matrix<N>, vector: &Vector<N>) -> Vector<N> {
    from_fn(|row| inner(&matrix[row], vector))
}

#[inline(always)]
pub fn transposed<const N: usize>(matrix: &Matrix<N>) -> Matrix<N> {
    from_fn(|row| from_fn(|column| matrix[column][row]))
}

#[inline(always)]
pub fn product<const N: usize>(left: &Matrix<N>, right: &Matrix<N>) -> Matrix<N> {
    let columns = transposed(right);
    from_fn(|row| times(&columns, &left[row]))
}

#[inline(always)]
pub fn identity<const N: usize>() -> Matrix<N> {
    from_fn(|row| from_fn(|column| f64::from(row == column)))
}

/// `outer × middle × outerᵀ + factor × vector × vectorᵀ`, which no rounding can make indefinite.
#[inline(always)]
pub fn congruent<const N: usize>(outer: &Matrix<N>, middle: &Matrix<N>, factor: f64, vector: &Vector<N>) -> Matrix<N> {
    let half = product(outer, middle);
    from_fn(|row| from_fn(|column| inner(&half[row], &outer[column]) + factor * vector[row] * vector[column]))
}

/// Replaces the lower triangle of a symmetric matrix by `L` of `L × D × Lᵀ`, with `1 / D` on the diagonal. `scale`
/// gives each row's diagonal before anything was subtracted from it.
#[inline(always)]
pub fn factor(matrix: &mut [f64], size: usize, scale: impl Fn(usize) -> f64) {
    for index in 0..size {
        let (above, row) = matrix.split_at_mut(index * size);
        for (column, earlier) in above.chunks_exact(size).enumerate() {
            row[column] -= dot(&row[..column], earlier);
        }
        let mut pivot = row[index];
        for (column, earlier) in above.chunks_exact(size).enumerate() {
            pivot -= row[column] * row[column] * earlier[column];
            row[column] *= earlier[column];
        }
        row[index] = 1.0 / pivot.max(LEAST_PIVOT * scale(index).abs());
    }
}

/// Multiplies by `D⁻¹ × L⁻¹`.
#[inline(always)]
pub fn forward(factors: &[f64], values: &mut [f64]) {
    let size = values.len();
    for index in 1..size {
        values[index] -= dot(&values[..index], &factors[index * size..]);
    }
    values.iter_mut().enumerate().for_each(|(index, value)| *value *= factors[index * size + index]);
}

/// Multiplies by `L⁻ᵀ`.
#[inline(always)]
pub fn backward(factors: &[f64], values: &mut [f64]) {
    let size = values.len();
    for index in (1..size).rev() {
        let value = values[index];
        add_scaled(&mut values[..index], -value, &factors[index * size..]);
    }
}
