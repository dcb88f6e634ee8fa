//! How many rows each part of a split gets, overall and from each class.

use std::cmp::Reverse;
use std::collections::VecDeque;

use crate::Result;

/// Shares count to this many parts of the whole, so that decimal fractions are exact.
const SHARE_STEPS: f64 = 1e12;

/// How far from 1 the shares may add up to, which lets thirds be written with four digits.
const TOLERANCE: f64 = 2e-4;

/// Whether `amounts` are shares of the whole. If they are not, they must be row counts.
pub(crate) fn are_shares(amounts: &[f64]) -> Result<bool> {
    if let Some(amount) = amounts.iter().find(|amount| !(amount.is_finite() && **amount > 0.0)) {
        bail!(Value, "expected a share or a row count above 0, but got {amount}");
    }
    let sum: f64 = amounts.iter().sum();
    let are_shares = (sum - 1.0).abs() <= TOLERANCE;
    let are_counts = amounts.iter().all(|amount| amount.fract() == 0.0);
    ensure!(are_shares || are_counts, Value, "expected shares that add up to 1, but they add up to {}", sum as f32);
    Ok(are_shares)
}

/// The size of each part.
pub(super) fn part_sizes(amounts: &[f64], rows: usize) -> Result<Vec<usize>> {
    if are_shares(amounts)? {
        let weights: Vec<_> = amounts.iter().map(|share| (share * SHARE_STEPS).round() as usize).collect();
        return Ok(apportion(rows, &weights));
    }
    let sum: f64 = amounts.iter().sum();
    ensure!(
        sum == rows as f64,
        Value,
        "expected shares that add up to 1 or row counts that add up to {rows}, but they add up to {sum}"
    );
    Ok(amounts.iter().map(|&count| count as usize).collect())
}

/// The whole part and the remainder of `count * weight / total`.
fn exact_share(count: usize, weight: usize, total: usize) -> (usize, usize) {
    let (product, total) = (count as u128 * weight as u128, total as u128);
    ((product / total) as usize, (product % total) as usize)
}

/// Divides `count` by the largest remainder method. Of equal remainders, the earlier wins.
fn apportion(count: usize, weights: &[usize]) -> Vec<usize> {
    let total = weights.iter().sum();
    let (mut sizes, remainders): (Vec<_>, Vec<_>) =
        weights.iter().map(|&weight| exact_share(count, weight, total)).unzip();
    let mut parts: Vec<_> = (0..weights.len()).collect();
    parts.sort_by_key(|&part| Reverse(remainders[part]));
    let left = count - sizes.iter().sum::<usize>();
    parts[..left].iter().for_each(|&part| sizes[part] += 1);
    sizes
}

/// How many rows each class gives to each part, class by class. Both `counts` and `sizes` are met exactly, and every
/// number is the class's exact share rounded up or down.
pub(super) fn class_quotas(counts: &[usize], sizes: &[usize]) -> Vec<usize> {
    let (parts, total) = (sizes.len(), sizes.iter().sum());
    let mut quotas: Vec<_> = counts.iter().flat_map(|&count| apportion(count, sizes)).collect();
    let mut filled: Vec<usize> = (0..parts).map(|part| quotas.iter().skip(part).step_by(parts).sum()).collect();
    // The classes that can move a row between two parts and stay rounded, those that mind it least first.
    let movers = |quotas: &[usize], from: usize, to: usize| {
        let cost = |class: usize| {
            let [leaving, entering] = [from, to].map(|part| exact_share(counts[class], sizes[part], total));
            let quota = &quotas[class * parts..];
            (quota[from] > leaving.0 && quota[to] == entering.0 && entering.1 > 0)
                .then(|| (leaving.1 as i128 - entering.1 as i128, class))
        };
        let mut movers: Vec<_> = (0..counts.len()).filter_map(cost).collect();
        movers.sort_unstable();
        movers
    };
    // Such a rounding always exists, so a chain of moves leads from any part that is too full to one with room.
    while let Some(start) = (0..parts).find(|&part| filled[part] > sizes[part]) {
        let (mut came_from, mut queue, mut end) = (vec![None; parts], VecDeque::from([start]), start);
        while filled[end] >= sizes[end] {
            let Some(part) = queue.pop_front() else { return quotas };
            for next in (0..parts).filter(|&next| next != start) {
                if came_from[next].is_none() && !movers(&quotas, part, next).is_empty() {
                    came_from[next] = Some(part);
                    queue.push_back(next);
                }
            }
            end = part;
        }
        let chain = std::iter::successors(Some(end), |&part| came_from[part]);
        let steps = chain.filter_map(|to| came_from[to].map(|from| (from, to, movers(&quotas, from, to))));
        let steps: Vec<_> = steps.collect();
        let wanted = (filled[start] - sizes[start]).min(sizes[end] - filled[end]);
        let moved = steps.iter().map(|step| step.2.len()).fold(wanted, usize::min);
        for (from, to, classes) in steps {
            for (_, class) in &classes[..moved] {
                quotas[class * parts + from] -= 1;
                quotas[class * parts + to] += 1;
            }
        }
        filled[start] -= moved;
        filled[end] += moved;
    }
    quotas
}

/// One of `amounts`, drawn in proportion by a random word. `None` if they are all 0.
pub(super) fn draw(amounts: impl Iterator<Item = usize> + Clone, word: u64) -> Option<usize> {
    let ticket = crate::compute::shuffle::keyed::scale(word, amounts.clone().sum::<usize>() as u64) as usize;
    let mut reached = 0;
    amounts.into_iter().position(|amount| {
        reached += amount;
        ticket < reached
    })
}

/// Like [`class_quotas`], but each group goes whole to one part, so `sizes` are met only as nearly as groups allow.
/// The largest go first, each to a random part that has room for it. `words` has a random word for each group.
pub(super) fn group_quotas(counts: &[usize], words: &[u64], sizes: &[usize]) -> Vec<usize> {
    let (mut quotas, mut room) = (vec![0; counts.len() * sizes.len()], sizes.to_vec());
    let mut groups: Vec<_> = (0..counts.len()).collect();
    groups.sort_by_key(|&group| Reverse(counts[group]));
    for group in groups {
        let count = counts[group];
        let fitting = draw(room.iter().map(|&room| if room >= count { room } else { 0 }), words[group]);
        let part = fitting.or_else(|| (0..room.len()).max_by_key(|&part| room[part])).unwrap_or(0);
        quotas[group * sizes.len() + part] = count;
        room[part] = room[part].saturating_sub(count);
    }
    quotas
}
