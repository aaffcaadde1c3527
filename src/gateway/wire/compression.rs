//! Bodies under a `Content-Encoding`.

use std::borrow::Cow;
use std::io::Read;

/// `None` if the encoding is unknown, the bytes are damaged, or they hold more than `limit`.
pub(in super::super) fn decompressed<'a>(encoding: &str, bytes: &'a [u8], limit: usize) -> Option<Cow<'a, [u8]>> {
    let reader: Box<dyn Read> = match &*encoding.trim().to_ascii_lowercase() {
        "" | "identity" => return Some(bytes.into()),
        "gzip" | "x-gzip" => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
        "deflate" => Box::new(flate2::bufread::ZlibDecoder::new(bytes)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(bytes, 4_096)),
        "zstd" => Box::new(ruzstd::decoding::StreamingDecoder::new(bytes).ok()?),
        _ => return None,
    };
    let mut plain = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut plain).ok()?;
    (plain.len() <= limit).then_some(plain.into())
}
