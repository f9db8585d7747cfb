//! The system clipboard, from a background tab.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::prelude::*;

fn orange_png() -> String {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 1, 1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&[255, 128, 0]).unwrap();
    BASE64_STANDARD.encode(bytes)
}

#[tokio::test]
async fn text_html_and_png_work_on_an_insecure_origin_and_on_about_blank() {
    // A window from the pool may have an earlier test's text on its clipboard.
    let rig = Rig::start().await;
    let (client, page) = rig.open("s", "").await;
    let blank = client.create_tab().await.unwrap().id;
    let outside = async |format| {
        rig.display.run("xclip", &["-o", "-selection", "clipboard", "-t", format]).await.ok()
    };
    assert_eq!(
        (
            client.read_clipboard_text(blank).await.unwrap(),
            client.read_clipboard(blank).await.unwrap()
        ),
        (String::new(), vec![])
    );

    for tab in [page.id(), blank] {
        let text = format!("'\"</script>\n🙂 {tab}");
        client.write_clipboard_text(tab, &text).await.unwrap();
        assert_eq!(client.read_clipboard_text(tab).await.unwrap(), text);
        assert_eq!(outside("UTF8_STRING").await, text);

        let entries = json!([
            {"mime_type": "text/plain", "text": "bold"},
            {"mime_type": "TEXT/HTML; charset=utf-8", "text": "<b>bold</b>"},
            {"mime_type": "image/png", "base64": orange_png()},
            {"text": "skipped"},
        ]);
        client
            .request("writeClipboard", json!({"tabId": tab, "items": [{"entries": entries}]}))
            .await
            .unwrap();
        assert!(outside("text/html").await.contains("<b>bold</b>"));
        let item = client.read_clipboard(tab).await.unwrap().remove(0);
        let entry = |format: &str| {
            item.entries.iter().find(|entry| entry.mime_type == format).unwrap().clone()
        };
        assert_eq!(entry("text/plain").text.unwrap(), "bold");
        assert!(entry("text/html").text.unwrap().contains("<b>bold</b>"));
        assert_eq!(png_pixel(&entry("image/png").base64.unwrap(), 0, 0), [255, 128, 0]);
        assert_eq!(item.presentation_style.as_deref(), Some("unspecified"));
    }

    // Each write is read back, and none of these may pass for a lost one.
    for text in ["", " ", "a\r\nb\rc\n\n", "\u{feff}a\u{a0}", "a\0b", "bold"] {
        client.write_clipboard_text(blank, text).await.expect(text);
        assert_eq!(client.read_clipboard_text(blank).await.unwrap(), text.replace('\u{feff}', ""));
    }

    for entry in [
        json!({"mime_type": "image/png", "base64": "AAAA"}),
        json!({"mime_type": "image/png", "base64": "?"}),
        json!({"mime_type": "audio/ogg", "base64": "AAAA"}),
    ] {
        let written = client
            .request("writeClipboard", json!({"tabId": blank, "items": [{"entries": [entry]}]}))
            .await;
        assert!(written.is_err());
    }
    assert_eq!(client.read_clipboard_text(blank).await.unwrap(), "bold");
    client.write_clipboard(blank, client.read_clipboard(blank).await.unwrap()).await.unwrap();
    rig.assert_user_was_left_alone().await;
}
