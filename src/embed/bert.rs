//! A model of the BERT family, whose vector for a text is the mean over its tokens.

use std::fs;
use std::path::Path;

use anyhow::{Error, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use tokenizers::{Tokenizer, TruncationParams};

use super::{Embedder, Vector};

pub(super) const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// Enough for a passage.
const MAX_TOKENS: usize = 256;

pub(super) struct Bert {
    model: BertModel,
    tokenizer: Tokenizer,
}

impl Bert {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let [config, tokenizer, weights] = FILES.map(|name| folder.join(name));
        let load_model = || -> Result<_> {
            let weights = VarBuilder::from_buffered_safetensors(fs::read(weights)?, DType::F32, &Device::Cpu)?;
            Ok(BertModel::load(weights, &serde_json::from_slice(&fs::read(config)?)?)?)
        };
        let (model, tokenizer) = rayon::join(load_model, || Tokenizer::from_file(tokenizer));
        let (model, mut tokenizer) = (model?, tokenizer.map_err(Error::msg)?);
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(Error::msg)?;
        Ok(Self { model, tokenizer })
    }

    fn mean(&self, text: &str) -> Result<Vec<f32>> {
        let tokens = self.tokenizer.encode(text, true).map_err(Error::msg)?;
        let tokens = Tensor::new(tokens.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        Ok(self.model.forward(&tokens, &tokens.zeros_like()?, None)?.squeeze(0)?.mean(0)?.to_vec1()?)
    }
}

impl Embedder for Bert {
    fn embed(&self, text: &str) -> Result<Vector, String> {
        self.mean(text).map(|values| Vector::of(&values)).map_err(|error| format!("{error:#}"))
    }
}
