//! Loads a model in the layout that this CPU reads fastest. The safe wrapper has no switch for that.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::{NonNull, null_mut};

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as llama;

/// On a CPU that lacks what llama.cpp was built for, the first calculation would kill the process.
pub(crate) fn check_cpu() -> anyhow::Result<()> {
    // SAFETY: this only reports how ggml was built.
    #[cfg(target_arch = "x86_64")]
    if unsafe { llama::ggml_cpu_has_avx2() } == 1 && !is_x86_feature_detected!("avx2") {
        anyhow::bail!(
            "this build of the embedded model needs a CPU with AVX2, which this one lacks. Use hosted models, or build jevex on this machine"
        );
    }
    Ok(())
}

pub(super) fn load(_: &LlamaBackend, file: &Path) -> Option<LlamaModel> {
    let path = CString::new(file.to_str()?).ok()?;
    // SAFETY: this only fills a struct.
    let mut settings = unsafe { llama::llama_model_default_params() };
    settings.use_extra_bufts = !reads_faster_as_stored(&path);
    if settings.use_extra_bufts {
        // Repacked weights would count twice in memory beside a mapped file.
        settings.load_mode = llama::LLAMA_LOAD_MODE_NONE;
    }
    // SAFETY: the back end is set up, and `path` outlives the call.
    let model = NonNull::new(unsafe { llama::llama_model_load_from_file(path.as_ptr(), settings) })?;
    // SAFETY: in the pinned version, `LlamaModel` is a transparent owner of this pointer.
    Some(unsafe { std::mem::transmute::<NonNull<llama::llama_model>, LlamaModel>(model) })
}

/// llama.cpp repacks Q4_K weights by default, which keeps its tiled VNNI kernel from them.
fn reads_faster_as_stored(path: &CStr) -> bool {
    // SAFETY: these only report how ggml was built.
    if unsafe { llama::ggml_cpu_has_avx512_vnni() == 0 || llama::ggml_cpu_has_amx_int8() == 1 } {
        return false;
    }
    let header_only = llama::gguf_init_params { no_alloc: true, ctx: null_mut() };
    // SAFETY: `header` is used only if it was read, with indices below its count, and is freed once.
    unsafe {
        let header = llama::gguf_init_from_file(path.as_ptr(), header_only);
        if header.is_null() {
            return false;
        }
        let is_q4_k = |tensor| llama::gguf_get_tensor_type(header, tensor) == llama::GGML_TYPE_Q4_K;
        let has_q4_k = (0..llama::gguf_get_n_tensors(header)).any(is_q4_k);
        llama::gguf_free(header);
        has_q4_k
    }
}
