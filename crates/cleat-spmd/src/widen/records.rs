//! Widens accesses in which each lane has a record of several elements, such as a `float4`.
//!
//! In registers, each element has a vector of its own. Records that lie close together are moved by
//! wide accesses and shuffles. Others are moved 16 bytes a lane and transposed, by the shuffles that
//! every processor has for 128-bit blocks.

use cleat_llvm::{Type, Value};

use super::places::Places;
use super::{Pieces, Widener};

const BLOCK_BYTES: u64 = 16;

/// The largest stride, in elements, at which loading the gaps too is worthwhile.
const MAX_SPAN: u32 = 4;

impl Widener<'_, '_> {
    pub(super) fn load_record(&mut self, places: Places, ty: Type, count: u32) -> Pieces {
        let size = self.layout.store_size(ty);
        if let Some((word, words)) = self.as_words(places, size, count) {
            let words = self.load_record(places, word, words);
            return self.reinterpret(&words, ty, count as usize);
        }
        let span = span(places, size, count).filter(|&span| span <= self.width);
        let emit = |this: &mut Self| match (places, span, this.mask) {
            (Places::Strided { first, .. }, Some(span), None) => {
                this.load_span(first, ty, count, span)
            }
            _ => this.load_blocks(places, ty, count),
        };
        match places {
            _ if places.is_padded() => self.with_mask(None, emit),
            Places::Strided { stride, .. } if span.is_some() || is_blocked(stride, size, count) => {
                self.unmasked_if_possible(emit)
            }
            _ => emit(self),
        }
    }

    pub(super) fn store_record(&mut self, places: Places, parts: &[Value]) {
        let (size, count) = (self.layout.store_size(parts[0].ty().element()), parts.len() as u32);
        if let Some((word, words)) = self.as_words(places, size, count) {
            return self.store_record(places, &self.reinterpret(parts, word, words as usize));
        }
        let is_dense = span(places, size, count) == Some(count);
        let emit = |this: &mut Self| {
            match (places, this.mask) {
                (Places::Strided { first, .. }, None) if is_dense => {
                    let width = this.width;
                    let order = (0..width * count).map(|at| at % count * width + at / count);
                    this.store_whole(this.b.permute(this.concatenate(parts), order), first);
                }
                _ => this.store_blocks(places, parts),
            }
            Vec::new()
        };
        match places {
            Places::Strided { stride, .. } if is_dense || is_blocked(stride, size, count) => {
                self.unmasked_if_possible(emit)
            }
            _ => emit(self),
        };
    }

    /// Small elements move faster several to a word, and shifts take them apart.
    fn as_words(&self, places: Places, size: u64, count: u32) -> Option<(Type, u32)> {
        let bytes = size * u64::from(count);
        let word = (1 << bytes.trailing_zeros()).min(4);
        (word > size && !overlaps(places, bytes))
            .then(|| (self.b.context.int(8 * word as u32), (bytes / word) as u32))
    }

    /// Loads everything from lane 0's record to the end of the last lane's, and no further.
    fn load_span(&self, first: Value, ty: Type, count: u32, span: u32) -> Pieces {
        let (b, width, gap) = (self.b, self.width, span - count);
        let last = (span - 1) * width;
        let load = |at: u32| b.load(ty.vector(width), b.gep(ty, first, &[b.i64(at.into())]), 1);
        let starts = (0..span - 1).map(|piece| piece * width).chain([last - gap]);
        let all = self.concatenate(&starts.map(load).collect::<Vec<_>>());
        let source = |at: u32| if at < last { at } else { at + gap };
        (0..count)
            .map(|member| b.permute(all, (0..width).map(|l| source(l * span + member))))
            .collect()
    }

    fn load_blocks(&mut self, places: Places, ty: Type, count: u32) -> Pieces {
        let (b, size) = (self.b, self.layout.store_size(ty));
        let (blocks, per_block) = self.blocks(places, size, count);
        let mut parts = Vec::new();
        let pointers = if blocks > 0 { self.lane_pointers(places) } else { Vec::new() };
        for block in 0..blocks {
            let load = |lane: u32| {
                let address =
                    b.offset_by(pointers[lane as usize], i64::from(block) * BLOCK_BYTES as i64);
                b.load(ty.vector(per_block), address, 1)
            };
            let row = |row: u32| {
                let lanes = (row..self.width).step_by(per_block as usize);
                self.concatenate(&lanes.map(load).collect::<Vec<_>>())
            };
            parts.extend(self.transpose((0..per_block).map(row).collect()));
        }
        for member in blocks * per_block..count {
            parts.push(self.load_scalars(self.shifted(places, u64::from(member) * size), ty));
        }
        parts
    }

    fn store_blocks(&mut self, places: Places, parts: &[Value]) {
        let (b, size) = (self.b, self.layout.store_size(parts[0].ty().element()));
        let (blocks, per_block) = self.blocks(places, size, parts.len() as u32);
        let (blocked, rest) = parts.split_at((blocks * per_block) as usize);
        let pointers = if blocks > 0 { self.lane_pointers(places) } else { Vec::new() };
        let rows: Vec<_> = blocked
            .chunks(per_block as usize)
            .map(|block| self.transpose(block.to_vec()))
            .collect();
        // Lane by lane, so that a record that several lanes write ends up as one lane's.
        for (lane, pointer) in (0..).zip(pointers) {
            for (block, rows) in (0..).zip(&rows) {
                let start = lane - lane % per_block;
                let record = b.permute(rows[(lane % per_block) as usize], start..start + per_block);
                b.store(record, b.offset_by(pointer, block * BLOCK_BYTES as i64), 1);
            }
        }
        for (member, &part) in (blocked.len() as u64..).zip(rest) {
            self.store_scalars(self.shifted(places, member * size), part);
        }
    }

    /// How many whole blocks of a record to transpose, and the elements in each.
    fn blocks(&self, places: Places, size: u64, count: u32) -> (u32, u32) {
        let per_block = (BLOCK_BYTES / size) as u32;
        let suits =
            size >= 4 && self.width >= per_block && !overlaps(places, size * u64::from(count));
        (if suits { count / per_block } else { 0 }, per_block)
    }

    /// Transposes the square that each 128-bit block of the rows forms with its fellows.
    fn transpose(&self, rows: Vec<Value>) -> Vec<Value> {
        let side = rows.len() as u32;
        // Takes runs of `run` elements from one half of each block of `x` and `y` in turn.
        let unpack = |x: Value, y: Value, run: u32, half: u32| {
            let source = |at: u32| {
                let (block, within) = (at - at % side, at % side);
                let index = half * side / 2 + within / (2 * run) * run + within % run;
                block + index + within / run % 2 * self.width
            };
            self.b.shuffle(x, y, (0..self.width).map(source))
        };
        let pair = |x, y, run| [unpack(x, y, run, 0), unpack(x, y, run, 1)];
        if let [r0, r1, r2, r3] = rows[..] {
            let ([low, high], [other_low, other_high]) = (pair(r0, r1, 1), pair(r2, r3, 1));
            return [pair(low, other_low, 2), pair(high, other_high, 2)].concat();
        }
        pair(rows[0], rows[1], 1).to_vec()
    }
}

/// Whether neighbouring lanes' records overlap, as in a sliding window. Then each element by itself
/// is the more regular access.
fn overlaps(places: Places, bytes: u64) -> bool {
    matches!(places, Places::Strided { stride, .. } if stride.unsigned_abs() < bytes)
}

fn is_blocked(stride: i64, size: u64, count: u32) -> bool {
    let bytes = size * u64::from(count);
    bytes >= BLOCK_BYTES && stride.unsigned_abs() >= bytes
}

/// The stride in elements, if records are best moved together with whatever lies between them.
fn span(places: Places, size: u64, count: u32) -> Option<u32> {
    let Places::Strided { stride, .. } = places else { return None };
    let span = u32::try_from(stride / size as i64).ok().filter(|_| stride % size as i64 == 0)?;
    let is_whole_blocks = (size * u64::from(count)).is_multiple_of(BLOCK_BYTES);
    ((count.max(2)..=MAX_SPAN).contains(&span) && !is_whole_blocks).then_some(span)
}
