//! One llama.cpp context. It evaluates only what follows the tokens that it already holds.

use std::num::NonZeroU32;
use std::sync::Weak;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token::data::LlamaTokenData;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;
use llama_cpp_2::{LlamaStateSeqFlags, SeqState};
use llama_cpp_sys_2::{LLAMA_FLASH_ATTN_TYPE_AUTO, LLAMA_FLASH_ATTN_TYPE_DISABLED, llama_flash_attn_type};

use super::chat::{Tokenized, tokenize};
use super::prefixes::Prefixes;
use crate::local::copying::{Contender, Notes};
use crate::local::scorer::{Chat, Fork, Scorer, Until, Written};
use crate::text::fold;
use crate::{ModelError, Tokens};

const HAS_GPU: bool = cfg!(any(feature = "cuda", feature = "metal", feature = "rocm", feature = "vulkan"));
/// A job can be called off only between batches, and a CPU reads a larger one hardly faster.
const BATCH_TOKENS: usize = if HAS_GPU { 512 } else { 128 };
/// On an x86 CPU, flash attention is the slower kind for the short batches of which a run has many.
const ATTENTION: llama_flash_attn_type =
    if cfg!(target_arch = "x86_64") && !HAS_GPU { LLAMA_FLASH_ATTN_TYPE_DISABLED } else { LLAMA_FLASH_ATTN_TYPE_AUTO };
/// A prompt must leave this much of the context for the reply.
const REPLY_TOKENS: usize = 256;
/// Options below this probability share it evenly, which saves evaluating their tokens.
const NEGLIGIBLE: f64 = 0.02;
/// A token further below the best one cannot win, whatever that one is charged.
const CONTENDING_LOGITS: f32 = 10.0;

/// A token further below the best one is no rival to it.
const FORKING_LOGITS: f32 = 3.0;

pub(crate) struct Session<'a> {
    pub(super) model: &'a LlamaModel,
    context: LlamaContext<'a>,
    prefixes: Prefixes,
    /// The tokens in the context's memory.
    held: Vec<LlamaToken>,
    /// The page that a question of its own has interrupted, with its evaluated state.
    aside: Option<(Vec<LlamaToken>, SeqState)>,
    /// The scores of the token after `held`. Empty if they are not known.
    logits: Vec<f32>,
    /// Dead once nobody waits for the current job.
    caller: Weak<()>,
    /// What was held already of the current prompt, and of the job's earlier ones.
    cached: (Option<usize>, usize),
    read: usize,
    written: usize,
}

/// Tokens a second.
pub(crate) struct Speed {
    pub(crate) prompt: f64,
    pub(crate) generation: f64,
}

impl Scorer for Session<'_> {
    fn architecture(&self) -> String {
        self.model.meta_val_str("general.architecture").unwrap_or_default()
    }

    fn weigh(&mut self, chat: &Chat<'_>, options: &[String]) -> Result<Vec<f64>> {
        self.on_page(chat, |session, prompt| session.weigh_after(prompt, options))
    }

    fn chance(&mut self, chat: &Chat<'_>, text: &str) -> Result<f64> {
        self.on_page(chat, |session, prompt| {
            session.recall(prompt)?;
            session.evaluate(&prompt.tokens)?;
            let first = session.model.vocab().tokenize(text.as_bytes(), false, false).first().copied();
            Ok(first.map_or(0.0, |token| softmax(&session.logits)[token.0 as usize]))
        })
    }

    fn write(&mut self, chat: &Chat<'_>, until: Until<'_>, limit: usize) -> Result<Written> {
        self.on_page(chat, |session, prompt| session.write_after(prompt, until, limit))
    }

    /// Every token that the job evaluated is input or output.
    fn usage(&self) -> Tokens {
        let cached = (self.cached.0.unwrap_or(0) + self.cached.1) as u64;
        Tokens { cached_tokens: cached, ..Tokens::new(cached + self.read as u64, self.written as u64) }
    }
}

impl<'a> Session<'a> {
    pub(super) fn new(backend: &LlamaBackend, model: &'a LlamaModel, tokens: u32, prefixes: Prefixes) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as i32);
        let settings = LlamaContextParams::default()
            .with_n_ctx(NonZeroU32::new(tokens.min(model.n_ctx_train())))
            .with_n_batch(BATCH_TOKENS as u32)
            .with_flash_attention_policy(ATTENTION)
            .with_n_threads(cores)
            .with_n_threads_batch(cores);
        let context = model.new_context(backend, settings).context("cannot make room for the model's context")?;
        let (held, aside, logits, caller, cached, read, written) = Default::default();
        Ok(Self { model, context, prefixes, held, aside, logits, caller, cached, read, written })
    }

    pub(super) fn begin(&mut self, caller: Weak<()>) -> &mut Self {
        (self.caller, self.cached, self.read, self.written) = (caller, (None, 0), 0, 0);
        self
    }

    fn on_page<T>(&mut self, chat: &Chat<'_>, work: impl FnOnce(&mut Self, &Tokenized) -> Result<T>) -> Result<T> {
        let prompt = tokenize(chat, self.model)?;
        if !chat.stands_alone {
            self.take_up(&prompt)?;
            return work(self, &prompt);
        }
        if self.aside.is_none() && !self.held.is_empty() {
            let state = self.context.state_seq_get(0, LlamaStateSeqFlags::empty()).ok();
            self.aside = state.map(|state| (self.held.clone(), state));
        }
        self.turn_page();
        let result = work(self, &prompt);
        self.turn_page();
        result
    }

    /// Goes back to the page that was set aside, if `prompt` goes on with it. That spares reading its documents again.
    fn take_up(&mut self, prompt: &Tokenized) -> Result<()> {
        let Some((tokens, state)) = self.aside.take() else { return Ok(()) };
        if shared(&tokens, &prompt.tokens) > prompt.fixed.max(shared(&self.held, &prompt.tokens)) {
            self.keep(0)?;
            match self.context.state_seq_set(&state, 0) {
                Ok(()) => self.held = tokens,
                Err(_) => self.context.clear_kv_cache(),
            }
        }
        Ok(())
    }

    /// The next prompt does not continue the last one, so it counts whole.
    fn turn_page(&mut self) {
        self.cached.1 += self.cached.0.take().unwrap_or(0);
    }

    pub(super) fn write_after(&mut self, prompt: &Tokenized, until: Until<'_>, limit: usize) -> Result<Written> {
        self.recall(prompt)?;
        self.evaluate(&prompt.tokens)?;
        let vocabulary = self.model.vocab();
        let (rules, copying) = match until {
            Until::Matched(rules, copying) => (Some(rules), copying),
            Until::EndOfTurn | Until::Found(_) | Until::Before(_) => (None, None),
        };
        let mut grammar = self.grammar(rules, prompt)?;
        // `ends` has the length of `bytes` after each token.
        let (mut bytes, mut ends, mut cut_off, mut notes) = (Vec::new(), Vec::new(), true, Notes::default());
        let mut forks = Vec::new();
        for _ in 0..limit.min(self.context.n_ctx() as usize - self.held.len()) {
            let written = String::from_utf8_lossy(&bytes).into_owned();
            if let Some(copying) = copying {
                let mut contenders = self.contenders();
                copying.charge(&written, &mut contenders, &mut notes);
                for contender in contenders {
                    self.logits[contender.token] = contender.logit;
                }
            }
            let token = self.likeliest(grammar.as_mut())?;
            self.written += 1;
            forks.extend(self.fork(&written, token));
            // A wrong turn shows only later, so its token is chosen again, now at a charge.
            if let Some(start) = copying.and_then(|it| it.false_start(&written, &self.piece(token)))
                && let kept = ends.partition_point(|end| *end <= start)
                && let Some(text) = ends.get(kept).and_then(|end| written.get(..*end))
                && notes.retry(text)
            {
                ends.truncate(kept);
                bytes.truncate(ends.last().copied().unwrap_or(0));
                let before = self.held[..prompt.tokens.len() + kept].to_vec();
                self.evaluate(&before)?;
                grammar = self.grammar(rules, prompt)?;
                continue;
            }
            cut_off = !vocabulary.is_eog(token);
            if cut_off {
                bytes.extend(vocabulary.token_to_piece(token, true, None));
            }
            let end = match until {
                Until::Found(find) => find(&String::from_utf8_lossy(&bytes)),
                Until::Before(mark) => memchr::memmem::find(&bytes, mark.as_bytes()),
                Until::EndOfTurn | Until::Matched(..) => None,
            };
            if let Some(end) = end {
                bytes.truncate(end);
                cut_off = false;
            }
            if !cut_off {
                break;
            }
            ends.push(bytes.len());
            if let Some(grammar) = &mut grammar {
                grammar.accept(token);
            }
            self.append(&[token])?;
        }
        // They may have been charged.
        self.logits.clear();
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        if let Some(copying) = copying {
            copying.withdraw_guesses(&mut text, &notes);
        }
        Ok(Written { text: text.trim().to_owned(), whole: text, cut_off, forks })
    }

    fn weigh_after(&mut self, prompt: &Tokenized, options: &[String]) -> Result<Vec<f64>> {
        self.recall(prompt)?;
        let spell = |option: &String| self.model.vocab().tokenize(option.as_bytes(), false, false);
        let spellings: Vec<_> = options.iter().map(spell).collect();
        let mut weights = vec![0.0; options.len()];
        let mut forks = vec![((0..options.len()).collect::<Vec<_>>(), 0, 1.0)];
        while let Some((group, depth, weight)) = forks.pop() {
            let mut branches = IndexMap::<_, Vec<_>>::new();
            for at in &group {
                branches.entry(spellings[*at].get(depth)).or_default().push(*at);
            }
            if group.len() < 2 || weight < NEGLIGIBLE || branches.contains_key(&None) {
                for at in &group {
                    weights[*at] = weight / group.len() as f64;
                }
            } else if branches.len() == 1 {
                forks.push((group, depth + 1, weight));
            } else {
                self.evaluate(&[&prompt.tokens, &spellings[group[0]][..depth]].concat())?;
                let logits: Vec<_> = branches.keys().flatten().map(|next| self.logits[next.0 as usize]).collect();
                let shares = branches.into_values().zip(softmax(&logits));
                forks.extend(shares.map(|(branch, share)| (branch, depth + 1, weight * share)));
            }
        }
        Ok(weights)
    }

    /// Reads 512 tokens and writes 128, each from an empty context, as `llama-bench` does.
    pub(crate) fn speed(&mut self) -> Result<Speed> {
        let tokens: Vec<_> = (0..512).map(|n| LlamaToken(n * 61 % self.model.n_vocab())).collect();
        self.evaluate(&tokens[..32])?;
        self.keep(0)?;
        let began = Instant::now();
        self.evaluate(&tokens)?;
        let prompt = 512.0 / began.elapsed().as_secs_f64();
        self.keep(0)?;
        let began = Instant::now();
        for token in &tokens[..128] {
            self.append(&[*token])?;
            self.likeliest(None)?;
        }
        Ok(Speed { prompt, generation: 128.0 / began.elapsed().as_secs_f64() })
    }

    /// Gets the prompt's fixed beginning into the context, from disk if it has been read before.
    fn recall(&mut self, prompt: &Tokenized) -> Result<()> {
        if prompt.tokens.len() + REPLY_TOKENS > self.context.n_ctx() as usize {
            bail!(ModelError::TooLarge);
        }
        let fixed = &prompt.tokens[..prompt.fixed];
        if self.held.starts_with(fixed) {
            return Ok(());
        }
        if let Some(file) = self.prefixes.find(fixed) {
            self.keep(0)?;
            match self.context.state_seq_load_file(file, 0, fixed.len()) {
                Ok((tokens, _)) if tokens == fixed => self.held = tokens,
                _ => self.context.clear_kv_cache(),
            }
        }
        if self.held != fixed {
            self.prefixes.announce(fixed);
            self.evaluate(fixed)?;
            let context = &self.context;
            self.prefixes.keep(fixed, |file| context.state_seq_save_file(file, 0, fixed).is_ok());
        }
        Ok(())
    }

    fn evaluate(&mut self, tokens: &[LlamaToken]) -> Result<()> {
        if self.held != tokens || self.logits.is_empty() {
            self.keep(shared(&self.held, tokens).min(tokens.len().saturating_sub(1)))?;
        }
        self.cached.0.get_or_insert(self.held.len());
        let new = &tokens[self.held.len()..];
        self.read += new.len();
        new.chunks(BATCH_TOKENS).try_for_each(|batch| self.append(batch))
    }

    fn keep(&mut self, count: usize) -> Result<()> {
        self.logits.clear();
        self.held.truncate(count);
        // A recurrent model cannot forget only its latest tokens.
        if !self.context.clear_kv_cache_seq(Some(0), Some(count as u32), None)? {
            self.context.clear_kv_cache();
            self.held.clear();
        }
        Ok(())
    }

    fn append(&mut self, tokens: &[LlamaToken]) -> Result<()> {
        ensure!(self.caller.strong_count() > 0, "nobody waits for the reply");
        let mut batch = LlamaBatch::new(tokens.len(), 1);
        for (at, token) in tokens.iter().enumerate() {
            batch.add(*token, (self.held.len() + at) as i32, &[0], at + 1 == tokens.len())?;
        }
        self.logits.clear();
        self.context.decode(&mut batch).context("the embedded model failed")?;
        self.held.extend(tokens);
        self.logits.extend(self.context.get_logits_ith(batch.n_tokens() - 1));
        Ok(())
    }

    /// Set to where the reply to `prompt` stands.
    fn grammar(&self, rules: Option<&str>, prompt: &Tokenized) -> Result<Option<LlamaSampler>> {
        let grammar = rules.map(|rules| LlamaSampler::grammar(self.model, rules, "root")).transpose()?;
        Ok(grammar.map(|grammar| grammar.with_tokens(&self.held[prompt.tokens.len()..])))
    }

    fn piece(&self, token: LlamaToken) -> String {
        String::from_utf8_lossy(&self.model.vocab().token_to_piece(token, false, None)).into_owned()
    }

    /// Another spelling of the same word, or another mark, is no fork.
    fn fork(&self, written: &str, token: LlamaToken) -> Option<Fork> {
        let (own, logit) = (fold(self.piece(token).trim()), self.logits[token.0 as usize]);
        let top = self.logits.iter().copied().fold(f32::MIN, f32::max);
        let near = (0..).zip(&self.logits).filter(|(_, other)| **other > top - FORKING_LOGITS);
        let rivals = near.map(|(id, other)| (self.piece(LlamaToken(id)), other - logit)).filter(|(piece, _)| {
            let other = fold(piece.trim());
            [&own, &other].iter().all(|it| it.starts_with(char::is_alphanumeric))
                && !own.starts_with(&other)
                && !other.starts_with(&own)
        });
        let (piece, gap) = rivals.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Fork { text: format!("{written}{piece}"), share: f64::from(gap).exp() })
    }

    fn contenders(&self) -> Vec<Contender> {
        let floor = self.logits.iter().copied().fold(f32::MIN, f32::max) - CONTENDING_LOGITS;
        let contender = |(token, logit): (usize, &f32)| Contender {
            token,
            piece: self.piece(LlamaToken(token as i32)),
            logit: *logit,
        };
        self.logits.iter().enumerate().filter(|(_, logit)| **logit > floor).map(contender).collect()
    }

    fn likeliest(&self, grammar: Option<&mut LlamaSampler>) -> Result<LlamaToken> {
        let all = || (0..).zip(&self.logits).map(|(id, logit)| LlamaTokenData::new(LlamaToken(id), *logit, 0.0));
        let free = best(all());
        let Some(grammar) = grammar else { return Ok(free.context("the model has no vocabulary")?.id()) };
        let mut allowed = |candidates: Vec<_>| {
            let mut candidates = LlamaTokenDataArray::new(candidates, false);
            grammar.apply(&mut candidates);
            best(candidates.data.into_iter())
        };
        // Checking the whole vocabulary is slow, and the free choice usually fits.
        let token = allowed(free.into_iter().collect()).or_else(|| allowed(all().collect()));
        Ok(token.context("the model has no token that fits the form")?.id())
    }
}

fn shared(held: &[LlamaToken], wanted: &[LlamaToken]) -> usize {
    held.iter().zip(wanted).take_while(|(held, wanted)| held == wanted).count()
}

fn best(candidates: impl Iterator<Item = LlamaTokenData>) -> Option<LlamaTokenData> {
    candidates.filter(|token| token.logit().is_finite()).max_by(|a, b| a.logit().total_cmp(&b.logit()))
}

fn softmax(logits: &[f32]) -> Vec<f64> {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    let raised: Vec<_> = logits.iter().map(|logit| f64::from(logit - top).exp()).collect();
    let total: f64 = raised.iter().sum();
    raised.iter().map(|weight| weight / total).collect()
}
