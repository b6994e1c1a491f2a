//! Strict decoding of JPEG. The `image` crate fills in a damaged or missing part without a word.

use image::{DynamicImage, GrayImage, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

pub(super) fn decode(bytes: &[u8], has_colour: bool) -> Result<DynamicImage, DecodeErrors> {
    let options = DecoderOptions::default()
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(if has_colour { ColorSpace::RGB } else { ColorSpace::Luma });
    // Some cameras pad their headers, which harms no pixel.
    let mut decoder =
        JpegDecoder::new_with_options(ZCursor::new(bytes), options.set_strict_mode(false));
    decoder.decode_headers()?;
    decoder.set_options(options.set_strict_mode(true));
    let pixels = decoder.decode()?;
    let image = decoder.info().and_then(|info| {
        let (width, height) = (info.width.into(), info.height.into());
        match has_colour {
            true => RgbImage::from_raw(width, height, pixels).map(DynamicImage::from),
            false => GrayImage::from_raw(width, height, pixels).map(DynamicImage::from),
        }
    });
    image.ok_or(DecodeErrors::FormatStatic("its pixels do not fill its size"))
}
