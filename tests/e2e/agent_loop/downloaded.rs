//! `read` of a file that the session has downloaded.

use tabwire_tests::pdf;

use super::*;

#[tokio::test]
async fn a_download_is_read_by_its_own_session_as_text() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, "<h1>Exports</h1>").await;
    let download = async |name: &str, body: Vec<u8>| {
        let disposition = format!("attachment; filename={name}");
        let url = rig.site.serve("main.test", &[("content-disposition", &disposition)], body);
        json!({ "downloadId": agent.goto(&url).await["downloads"][0]["id"] })
    };
    let wide = "\u{feff}name\r\nZoë\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (file, text) in [
        (download("plain.csv", "\u{feff}name\r\nZoë\u{1b}\r\n".into()).await, "\n\nname\nZoë\n"),
        (download("wide.csv", wide).await, "\n\nname\nZoë\n"),
        (download("bill.pdf", pdf::of_lines(&["Due: 12 EUR"])).await, "of 1 ---\nDue: 12 EUR"),
    ] {
        let part = agent.call("read", file).await;
        assert!(part["text"].as_str().unwrap().ends_with(text), "{part}");
    }
    let mut picture = download("photo.png", b"\x89PNG\r\n\0".into()).await;
    let refusal = agent.request("read", picture.clone()).await.unwrap_err();
    assert_eq!(refusal.kind(), Some(ErrorKind::File), "{refusal}");

    let other = Agent::new(&rig, "other").await;
    other.goto(&rig.site.page("")).await;
    picture["timeoutMs"] = json!(200);
    let refusal = other.request("read", picture).await.unwrap_err();
    assert!(refusal.to_string().contains("no download with that id"), "{refusal}");
}
