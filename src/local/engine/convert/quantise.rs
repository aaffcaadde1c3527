//! The boundary with ggml's number formats.
#![allow(unsafe_code)]

use anyhow::{Result, bail};
use llama_cpp_sys_2 as ggml;
use safetensors::Dtype;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Format(pub(super) ggml::ggml_type);

impl Format {
    pub(super) const F32: Self = Self(ggml::GGML_TYPE_F32);

    /// The smallest good format whose blocks fill a row of this length.
    pub(super) fn for_matrix(columns: usize, is_sensitive: bool) -> Self {
        Self(match (columns % 256, columns % 32) {
            (0, _) if is_sensitive => ggml::GGML_TYPE_Q6_K,
            (0, _) => ggml::GGML_TYPE_Q4_K,
            (_, 0) => ggml::GGML_TYPE_Q8_0,
            _ => ggml::GGML_TYPE_F32,
        })
    }

    pub(super) fn row_bytes(self, columns: usize) -> usize {
        // SAFETY: this only calculates, and the type is one of ggml's own.
        unsafe { ggml::ggml_row_size(self.0, columns as i64) }
    }

    /// Encodes whole rows, on every core. `columns` is the length that the format was chosen for.
    pub(super) fn encode(self, values: &[f32], columns: usize) -> Vec<u8> {
        let (rows, row_bytes) = (values.len() / columns, self.row_bytes(columns));
        let share = rows.div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(1);
        let mut encoded = vec![0; rows * row_bytes];
        std::thread::scope(|scope| {
            for (from, to) in values.chunks(share * columns).zip(encoded.chunks_mut(share * row_bytes)) {
                let (rows, columns) = ((to.len() / row_bytes) as i64, columns as i64);
                // SAFETY: `from` holds at least `rows` rows and `to` has room for exactly as many.
                // None of these formats needs an importance matrix.
                scope.spawn(move || unsafe {
                    ggml::ggml_quantize_chunk(
                        self.0,
                        from.as_ptr(),
                        to.as_mut_ptr().cast(),
                        0,
                        rows,
                        columns,
                        std::ptr::null(),
                    )
                });
            }
        });
        encoded
    }
}

pub(super) fn widen(bytes: &[u8], dtype: Dtype) -> Result<Vec<f32>> {
    let halves = || bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
    Ok(match dtype {
        Dtype::F32 => bytes.as_chunks().0.iter().map(|four| f32::from_le_bytes(*four)).collect(),
        Dtype::BF16 => halves().map(|bits| f32::from_bits(u32::from(bits) << 16)).collect(),
        // SAFETY: this only calculates, and every bit pattern is a valid half.
        Dtype::F16 => halves().map(|bits| unsafe { ggml::ggml_fp16_to_fp32(bits) }).collect(),
        other => bail!("weights of type {other} cannot be converted; use a GGUF file of this model"),
    })
}
