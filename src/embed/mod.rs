//! Sentence embeddings: vectors that lie close together for texts that mean much the same.

#[cfg(feature = "embeddings")]
mod bert;
#[cfg(feature = "embeddings")]
mod fetch;

use std::path::Path;

#[cfg(feature = "embeddings")]
pub use self::fetch::{SEARCH_MODEL, fetch_search_model};

/// A direction, in one byte for each dimension.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Vector(pub(crate) Vec<i8>);

pub(crate) trait Embedder: Send + Sync {
    fn embed(&self, text: &str) -> Result<Vector, String>;
}

impl Vector {
    pub(crate) fn of(values: &[f32]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Self(values.iter().map(|value| (value / largest * 127.0).round() as i8).collect())
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.0.iter().map(|value| value.cast_unsigned()).collect()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.iter().map(|byte| byte.cast_signed()).collect())
    }

    /// The cosine: 1 for the same meaning, and about 0 for unrelated ones.
    pub(crate) fn likeness(&self, other: &Self) -> f64 {
        let product =
            |a: &Self, b: &Self| a.0.iter().zip(&b.0).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum::<i32>();
        let lengths = f64::from(product(self, self)) * f64::from(product(other, other));
        f64::from(product(self, other)) / lengths.sqrt().max(1.0)
    }
}

/// Loads the model in `folder`.
pub(crate) fn load(folder: &Path) -> Result<Box<dyn Embedder>, String> {
    #[cfg(feature = "embeddings")]
    let loaded = bert::Bert::load(folder).map(|model| Box::new(model) as _).map_err(|error| format!("{error:#}"));
    #[cfg(not(feature = "embeddings"))]
    let loaded = Err("this build lacks the `embeddings` feature".to_owned());
    loaded.map_err(|cause| format!("the model in {} cannot be used: {cause}", folder.display()))
}
