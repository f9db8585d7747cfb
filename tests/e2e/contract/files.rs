//! Downloads and uploads.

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
    let sample =
        |name| std::fs::read(tabwire_tests::fixture("fixtures/workbooks").join(name)).unwrap();
    let workbook = sample("orders.xlsx");
    let sheets = r#"--- sheet 1 of 3: "Orders", 3 rows ---
Name,Zip,Total,Due,Paid
"Zoë, ""Z""",01234,-12.5,2026-05-01,TRUE
日本,,=C2*2,2026-05-01 09:30:00,FALSE

--- sheet 2 of 3: "Notes", 1 row, hidden ---
late,26:05:00

--- sheet 3 of 3: "Formats", 1 row ---
01234,15%,"1,234.50 €",(7),0.3,123456789012345,9
"#;
    for (file, cause) in [
        (download("cut.xlsx", workbook[..2000].into()).await, "damaged"),
        (download("torn.xlsx", sample("torn.xlsx")).await, r#"sheet "Orders" is damaged"#),
        (download("locked.xlsx", sample("locked.xlsx")).await, "needs a password"),
    ] {
        assert_fails(agent.request("read", file).await, ErrorKind::File, cause);
    }
    for (file, text) in [
        (download("orders.xlsx", workbook).await, sheets),
        (download("plain.csv", "\u{feff}name\r\nZoë\u{1b}\r\n".into()).await, "\n\nname\nZoë\n"),
        (download("wide.csv", wide).await, "\n\nname\nZoë\n"),
        (download("bill.pdf", pdf::of_lines(&["Due: 12 EUR"])).await, "of 1 ---\nDue: 12 EUR"),
    ] {
        let part = agent.call("read", file).await;
        assert!(part["text"].as_str().unwrap().ends_with(text), "{part}");
    }
    let old = agent.call("read", download("excel.csv", b"Ort\r\nZ\xfcrich\r\n".into()).await).await;
    assert_has(old["text"].as_str().unwrap(), &["read as windows-1252", "\n\nOrt\nZürich\n"]);
    let mut picture = download("photo.png", b"\x89PNG\r\n\0".into()).await;
    let refusal = agent.request("read", picture.clone()).await.unwrap_err();
    assert_eq!(refusal.kind(), Some(ErrorKind::File), "{refusal}");

    let other = Agent::new(&rig, "other").await;
    other.goto(&rig.site.page("")).await;
    picture["timeoutMs"] = json!(200);
    let refusal = other.request("read", picture).await.unwrap_err();
    assert!(refusal.to_string().contains("no download with that id"), "{refusal}");
}

#[tokio::test]
async fn a_download_is_reported_by_the_action_that_started_it() {
    let rig = Rig::start_exclusive().await;
    let download = rig.site.download("report.csv", "a,b");
    let agent = Agent::on(
        &rig,
        &format!(
            "<a id=file href={download}>File</a><a id=blank target=_blank href={download}>Blank</a>"
        ),
    )
    .await;
    for result in [
        agent.act("click", at("#file")).await,
        agent.act("click", at("#blank")).await,
        agent.goto(&download).await,
    ] {
        assert!(
            result["navigation"]["changed"] == false && result["downloads"][0]["id"].is_string(),
            "{result:#}"
        );
        let saved = agent
            .client
            .request("downloadPath", json!({ "downloadId": result["downloads"][0]["id"] }))
            .await
            .unwrap();
        assert_eq!(std::fs::read_to_string(saved["path"].as_str().unwrap()).unwrap(), "a,b");
    }
}

#[tokio::test]
async fn files_reach_hidden_inputs_and_scripted_choosers() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, r#"<input id=several type=file multiple hidden><input id=single type=file><button id=dead>Dead</button>
        <button id=attach onclick="Object.assign(document.createElement('input'), { type: 'file', onchange: show }).click()">Attach</button>
        <script>got = []; show = async e => got.push(await e.target.files[0].text()); addEventListener('change', show)</script>"#).await;
    let [a, b] = ["a", "b"].map(|name| rig.home.write(&format!("{name}.txt"), name));
    let result = agent.act("upload_file", json!({ "selector": "#several", "paths": [a, b] })).await;
    assert_eq!(result["element"]["files"], json!(["a.txt", "b.txt"]));
    agent.act("upload_file", json!({ "selector": "#attach", "path": b })).await;
    agent
        .act("upload_file", json!({ "selector": "#attach", "content": "Yw==", "name": "c.txt" }))
        .await;
    agent
        .refused("upload_file", json!({ "selector": "#single", "paths": [a, b] }), "rejected")
        .await;
    agent
        .refused(
            "upload_file",
            json!({ "selector": "#single", "path": rig.home.path("absent") }),
            "file",
        )
        .await;
    agent.refused("upload_file", json!({ "selector": "#dead", "path": a }), "wrong_element").await;
    assert_warns(&agent.act("click", at("#single")).await, "file chooser");
    assert_eq!(agent.evaluate("got").await, json!(["a", "b", "c"]));
    rig.assert_user_was_left_alone().await;
}
