//! The header of a GGUF file, version 3. The tensors follow it in the same order.

use super::quantise::Format;

const ALIGNMENT: usize = 32;

pub(super) enum Entry {
    Count(u32),
    Real(f32),
    Flag(bool),
    Text(String),
    Texts(Vec<String>),
    Integers(Vec<i32>),
}

pub(super) struct TensorHeader {
    pub(super) name: String,
    /// The length of a row first.
    pub(super) dimensions: Vec<usize>,
    pub(super) format: Format,
}

impl TensorHeader {
    pub(super) fn bytes(&self) -> usize {
        self.format.row_bytes(self.dimensions[0]) * self.dimensions[1..].iter().product::<usize>()
    }
}

pub(super) fn header(entries: &[(String, Entry)], tensors: &[&TensorHeader]) -> Vec<u8> {
    let mut out = Bytes(b"GGUF".to_vec());
    out.word(3).size(tensors.len()).size(entries.len());
    for (key, entry) in entries {
        out.text(key);
        // The first word is GGUF's code for the type, and in an array the second is the items'.
        match entry {
            Entry::Count(count) => out.word(4).word(*count),
            Entry::Real(real) => out.word(6).word(real.to_bits()),
            Entry::Flag(flag) => out.word(7).raw(&[u8::from(*flag)]),
            Entry::Text(text) => out.word(8).text(text),
            Entry::Texts(all) => all.iter().fold(out.word(9).word(8).size(all.len()), |out, text| out.text(text)),
            Entry::Integers(all) => {
                all.iter().fold(out.word(9).word(5).size(all.len()), |out, n| out.raw(&n.to_le_bytes()))
            }
        };
    }
    let mut offset = 0;
    for tensor in tensors {
        out.text(&tensor.name).word(tensor.dimensions.len() as u32);
        tensor.dimensions.iter().fold(&mut out, |out, length| out.size(*length));
        out.raw(&tensor.format.0.to_le_bytes()).size(offset);
        offset += tensor.bytes().next_multiple_of(ALIGNMENT);
    }
    out.raw(&padding(out.0.len()));
    out.0
}

/// The zeros that bring `length` bytes to the next aligned place.
pub(super) fn padding(length: usize) -> Vec<u8> {
    vec![0; length.next_multiple_of(ALIGNMENT) - length]
}

struct Bytes(Vec<u8>);

impl Bytes {
    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self
    }

    fn word(&mut self, word: u32) -> &mut Self {
        self.raw(&word.to_le_bytes())
    }

    fn size(&mut self, size: usize) -> &mut Self {
        self.raw(&(size as u64).to_le_bytes())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.size(text.len()).raw(text.as_bytes())
    }
}
