//! A map from ids' digests that only grows, in little more memory than its entries.

use foldhash::HashMap;

/// What the smallest useful hash table holds.
const FEW: usize = 14;

/// A hash table alone would take twice as much, and doubles in every thread at about the same time.
pub struct DigestMap<V> {
    /// The digests are bytes, so that entries need no padding.
    sorted: Vec<([u8; 8], V)>,
    /// Moved to `sorted` once they are an eighth as many.
    newest: HashMap<u64, V>,
}

impl<V> Default for DigestMap<V> {
    fn default() -> Self {
        Self { sorted: Vec::new(), newest: HashMap::default() }
    }
}

impl<V: Copy> DigestMap<V> {
    pub fn get(&self, digest: u64) -> Option<V> {
        self.newest.get(&digest).copied().or_else(|| Some(self.sorted[self.place(digest)?].1))
    }

    pub fn insert(&mut self, digest: u64, value: V) {
        if let Some(known) = self.newest.get_mut(&digest) {
            *known = value;
        } else if let Some(place) = self.place(digest) {
            self.sorted[place].1 = value;
        } else {
            self.add(digest, value);
        }
    }

    fn add(&mut self, digest: u64, value: V) {
        if self.newest.len() >= FEW.max(self.sorted.len() / 8) {
            self.sorted.reserve_exact(self.newest.len());
            let newest = std::mem::take(&mut self.newest).into_iter();
            self.sorted.extend(newest.map(|(digest, value)| (digest.to_ne_bytes(), value)));
            self.sorted.sort_by_key(|(digest, _)| u64::from_ne_bytes(*digest));
        }
        self.newest.insert(digest, value);
    }

    fn place(&self, digest: u64) -> Option<usize> {
        self.sorted.binary_search_by_key(&digest, |(known, _)| u64::from_ne_bytes(*known)).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_a_hash_map_would() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut model) = (DigestMap::default(), HashMap::default());
        for value in 0..5000 {
            let [set, read] = [(); 2].map(|()| random.u64(..2000).wrapping_mul(u64::MAX / 7));
            map.insert(set, value);
            model.insert(set, value);
            assert_eq!(map.get(read), model.get(&read).copied());
        }
        assert_eq!(map.sorted.len() + map.newest.len(), model.len());
        assert!(map.newest.len() * 8 <= model.len());
    }
}
