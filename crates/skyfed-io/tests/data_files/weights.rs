use std::fs::File;

use skyfed_core::Tensor;
use skyfed_io::{InputError, weights};
use tempfile::tempdir;

use crate::write;

/// A safetensors file with one tensor of two values.
fn pair(name: &str, kind: &str, values: &[u8]) -> Vec<u8> {
    let end = values.len();
    let header =
        format!(r#"{{"{name}":{{"dtype":"{kind}","shape":[2],"data_offsets":[0,{end}]}}}}"#);
    [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), values].concat()
}

fn read(bytes: &[u8]) -> Result<Vec<Tensor>, InputError> {
    let home = tempdir().unwrap();
    write(&home.path().join("start"), bytes);
    weights::read(&home.path().join("start"))
}

#[test]
fn every_precision_and_wrapper_gives_the_same_weights() {
    for bytes in [
        pair("fc.bias", "F32", &[1.5, -2.0].map(f32::to_le_bytes).concat()),
        pair("fc.bias", "F64", &[1.5, -2.0].map(f64::to_le_bytes).concat()),
        pair("module.fc.bias", "F16", &[0x00, 0x3e, 0x00, 0xc0]),
        pair("_orig_mod.module.fc.bias", "BF16", &[0xc0, 0x3f, 0x00, 0xc0]),
    ] {
        let [Tensor { name, values, .. }] = &read(&bytes).unwrap()[..] else { panic!() };
        assert_eq!((name.as_str(), &values[..]), ("fc.bias", &[1.5, -2.0][..]));
    }
}

#[test]
fn a_wrong_file_is_named_with_its_cause() {
    let whole = pair("w", "F32", &[0; 8]);
    for (bytes, cause) in [
        (&whole[..whole.len() - 1], "cut short"),
        (&whole[..20], "cut short"),
        (b"", "empty"),
        (&pair("w", "I8", &[0; 2]), "\"w\" holds I8 values"),
        (b"PK\x03\x04\0\0\x08\x08\0\0", "torch.save"),
        (b"\x80\x02\x8a\x0al\xfc\x9cF\xf9", "torch.save"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ] {
        let error = read(bytes).unwrap_err();
        assert!(error.path.ends_with("start") && error.cause.contains(cause), "{error}");
    }
    let home = tempdir().unwrap();
    let vast = home.path().join("vast");
    File::create(&vast).unwrap().set_len(5 << 30).unwrap();
    assert!(weights::read(&vast).unwrap_err().cause.contains("limit of 4096 MiB"));
}
