//! The clipboard, as used from the offscreen document. The worker has no access to it.

use base64::prelude::{BASE64_STANDARD, Engine};
use js_sys::{Array, Object, Reflect, Uint8Array};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tabwire_protocol::methods::{ClipboardEntry, ClipboardItem};
use tabwire_protocol::{ErrorKind, RpcError};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag};

use crate::chrome::{failure, from_js, settle, to_js};

pub const PLAIN_TEXT: &str = "text/plain";

// web-sys keeps these behind its flag for unstable APIs.
#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = ClipboardItem)]
    type JsItem;
    #[wasm_bindgen(constructor, catch, js_class = ClipboardItem)]
    fn new(formats: &Object) -> Result<JsItem, JsValue>;
    #[wasm_bindgen(method, getter)]
    fn types(item: &JsItem) -> Vec<String>;
    #[wasm_bindgen(method, catch, js_name = getType)]
    fn get_type(item: &JsItem, mime_type: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(catch, js_namespace = ["navigator", "clipboard"], js_name = read)]
    fn read_items(options: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_namespace = ["navigator", "clipboard"], js_name = write)]
    fn write_items(items: &Array) -> Result<JsValue, JsValue>;
}

/// What the worker asks for. The answer is a list of items, empty after a write.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Read { only: Option<String> },
    Write(Vec<ClipboardItem>),
}

#[wasm_bindgen(js_name = useClipboard)]
pub async fn use_clipboard(request: JsValue) -> JsValue {
    to_js(&match from_js(request) {
        Ok(Request::Read { only }) => read(only.as_deref()).await,
        Ok(Request::Write(items)) => write(&items).await.map(|()| Vec::new()),
        Err(error) => Err(error),
    })
}

/// Empty if the items have no text.
pub fn text_of(items: Vec<ClipboardItem>) -> String {
    items.into_iter().flat_map(|item| item.entries).find_map(|entry| entry.text).unwrap_or_default()
}

async fn read(only: Option<&str>) -> Result<Vec<ClipboardItem>, RpcError> {
    let options = to_js(&json!({ "unsanitized": ["text/html"] }));
    let mut items = Vec::new();
    for item in Array::from(&settle(read_items(&options)).await?).iter() {
        let item: JsItem = item.unchecked_into();
        let mut entries = Vec::new();
        for mime_type in
            item.types().into_iter().filter(|found| only.is_none_or(|only| found == only))
        {
            let blob: Blob = settle(item.get_type(&mime_type)).await?.unchecked_into();
            let bytes = Uint8Array::new(&settle(Ok(blob.array_buffer().into())).await?).to_vec();
            let (text, base64) = if mime_type.starts_with("text/") {
                (Some(String::from_utf8_lossy(&bytes).into_owned()), None)
            } else {
                (None, Some(BASE64_STANDARD.encode(bytes)))
            };
            entries.push(ClipboardEntry { mime_type, text, base64 });
        }
        if !entries.is_empty() {
            items.push(ClipboardItem { entries, presentation_style: Some("unspecified".into()) });
        }
    }
    Ok(items)
}

async fn write(items: &[ClipboardItem]) -> Result<(), RpcError> {
    let (built, mut text) = (Array::new(), None);
    for item in items {
        let formats = Object::new();
        for entry in item.entries.iter().filter(|entry| !entry.mime_type.is_empty()) {
            // Chrome knows `text/plain`, but not `Text/Plain; charset=utf-8`.
            let format =
                entry.mime_type.split(';').next().unwrap_or_default().trim().to_lowercase();
            Reflect::set(&formats, &format.as_str().into(), &blob(entry, &format)?.into())
                .map_err(failure)?;
            if format == PLAIN_TEXT {
                text = entry.text.as_deref();
            }
        }
        built.push(&JsItem::new(&formats).map_err(failure)?.into());
    }
    settle(write_items(&built)).await.map_err(|error| {
        error.with_hint(
            "the clipboard takes one item, as text/plain, text/html or a valid image/png",
        )
    })?;
    // Chrome answers before the browser has the write, and drops it if this document closes first.
    // A read is served after it.
    let held = text_of(read(Some(PLAIN_TEXT)).await?);
    // Chrome drops a byte order mark, and Windows changes the line ends.
    let text = text.map(|text| text.strip_prefix('\u{feff}').unwrap_or(text));
    if text.is_some_and(|text| !text.lines().eq(held.lines())) {
        return Err(RpcError::new(ErrorKind::Browser, "The clipboard did not keep the text"));
    }
    Ok(())
}

fn blob(entry: &ClipboardEntry, format: &str) -> Result<Blob, RpcError> {
    let bytes = match (&entry.text, &entry.base64) {
        (Some(text), _) => text.as_bytes().to_vec(),
        (None, base64) => {
            // The base64 command wraps its lines.
            let joined: String =
                base64.iter().flat_map(|text| text.split_ascii_whitespace()).collect();
            BASE64_STANDARD.decode(joined).map_err(|cause| {
                RpcError::invalid_params("writeClipboard received invalid base64")
                    .with_hint(cause.to_string())
            })?
        }
    };
    let options = BlobPropertyBag::new();
    options.set_type(format);
    let parts = Array::of1(&Uint8Array::from(bytes.as_slice()));
    Blob::new_with_u8_array_sequence_and_options(&parts, &options).map_err(failure)
}
