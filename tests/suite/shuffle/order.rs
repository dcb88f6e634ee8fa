//! The keyed order: frozen, a bijection, and uniform.

use std::collections::HashMap;
use std::hash::Hash;

use tensorcol::compute::{Order, Permutation, shuffle_axes};
use tensorcol::{ErrorKind, TensorArray};

fn keyed(seed: u64, len: usize) -> Permutation {
    Permutation::try_new(Order::Keyed, seed, len).unwrap()
}

/// The values are those of the Python specification in docs/shuffling.md.
#[test]
fn the_keyed_order_is_frozen() {
    let sources = |seed, len| keyed(seed, len).sources().collect::<Vec<_>>();
    assert_eq!(sources(7, 10), [2, 3, 6, 1, 7, 9, 8, 0, 4, 5]);
    assert_eq!(sources(0, 5), [3, 2, 0, 1, 4]);
    assert_eq!(sources(u64::MAX, 7), [1, 4, 6, 3, 2, 5, 0]);
    for (seed, len, positions) in [
        (1, 256, [149, 0, 200]),
        (1, 257, [32, 150, 181]),
        (42, 1797, [588, 603, 1391]),
        (7, 100_000, [29152, 38101, 29952]),
        (3, (1 << 32) + 1, [4006936995, 1519526174, 2929694440]),
        (5, 1_000_000_000_000, [753729623022, 221817274988, 69845166944]),
        (9, usize::MAX, [17473919147285908413, 3832825918156194324, 14504201845878337303]),
    ] {
        let order = keyed(seed, len);
        assert_eq!([0, 1, len - 1].map(|source| order.position(source)), positions);
        assert_eq!(positions.map(|position| order.source(position)), [0, 1, len - 1]);
    }
    for (shape, axis, expected) in
        [([10, 1], 0, [8, 0, 6, 5, 9, 3, 2, 7, 4, 1]), ([1, 10], 1, [8, 2, 5, 7, 4, 3, 9, 0, 1, 6])]
    {
        let row = TensorArray::from_values(1, &shape, (0..10).collect()).unwrap();
        assert_eq!(shuffle_axes(&row, 7, &[axis], Order::Keyed).unwrap().values::<i32>().unwrap(), expected);
    }
}

#[test]
fn each_order_has_an_inverse_at_every_length() {
    for order in [Order::Keyed, Order::Numpy, Order::Mars] {
        for len in (0..40).chain([255, 256, 257, 511, 513, 1023, 1024, 1025, 4099]) {
            let permutation = Permutation::try_new(order, len as u64, len).unwrap();
            let back: Vec<_> = permutation.sources().map(|source| permutation.position(source)).collect();
            assert_eq!(back, (0..len).collect::<Vec<_>>(), "{order} of {len}");
        }
    }
}

#[test]
fn the_legacy_orders_refuse_what_numpy_cannot_do() {
    assert_eq!(Permutation::try_new(Order::Mars, 1 << 32, 3).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(Permutation::try_new(Order::Numpy, 0, 1 << 40).unwrap_err().kind(), ErrorKind::Limit);
}

/// Pearson's test that `outcome` takes each of `cells` values equally often over consecutive seeds.
#[track_caller]
fn assert_uniform<T: Hash + Eq>(cells: usize, seeds: u64, outcome: impl Fn(u64) -> T) {
    let mut counts = HashMap::<T, f64>::new();
    (0..seeds).for_each(|seed| *counts.entry(outcome(seed)).or_default() += 1.0);
    assert!(counts.len() <= cells);
    let (expected, freedom) = (seeds as f64 / cells as f64, cells as f64 - 1.0);
    let statistic = counts.values().map(|count| count * count / expected).sum::<f64>() - seeds as f64;
    // The cube root is nearly normal (Wilson and Hilferty).
    let variance = 2.0 / (9.0 * freedom);
    let deviations = ((statistic / freedom).cbrt() - 1.0 + variance) / variance.sqrt();
    assert!(deviations < 4.0, "chi-squared is {statistic} for {cells} cells");
}

#[test]
fn all_permutations_of_few_rows_are_equally_likely() {
    for (len, permutations) in [(2, 2), (3, 6), (4, 24), (5, 120)] {
        assert_uniform(permutations, 1500, |seed| keyed(seed, len).sources().collect::<Vec<_>>());
    }
}

#[test]
fn positions_and_gaps_are_uniform_at_awkward_lengths() {
    for len in [17, 255, 256, 257, 513, 1025] {
        let seeds = 10 * len.max(300) as u64;
        assert_uniform(len, seeds, |seed| keyed(seed, len).position(len - 1));
        // Rows in one line or one column of the grid are where a weak network shows.
        for other in [1, 16] {
            assert_uniform(len - 1, seeds, |seed| {
                let order = keyed(seed, len);
                (order.position(other) + len - order.position(0)) % len
            });
        }
    }
}

#[test]
fn odd_and_even_permutations_are_equally_likely() {
    for len in [16, 256, 257] {
        assert_uniform(2, 300, |seed| {
            let (mut table, mut swaps) = (keyed(seed, len).sources().collect::<Vec<_>>(), 0);
            for at in 0..len {
                while table[at] != at {
                    let other = table[at];
                    table.swap(at, other);
                    swaps += 1;
                }
            }
            swaps % 2
        });
    }
}

#[test]
fn one_long_order_shows_no_pattern() {
    const LEN: usize = 100_003;
    let order = keyed(7, LEN);
    let band = |row: usize| row * 16 / LEN;
    assert_uniform(256, LEN as u64, |at| (band(at as usize), band(order.source(at as usize))));
    assert_uniform(256, LEN as u64 / 2, |at| [0, 1].map(|next| band(order.source(2 * at as usize + next))));
    assert_uniform(256, LEN as u64, |at| (at % 16, order.source(at as usize) % 16));
}
