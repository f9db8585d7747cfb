use base64::prelude::{BASE64_STANDARD, Engine};
use tabwire_tests::pdf;

use super::*;

fn serve(rig: &Rig, host: &str, file: Vec<u8>) -> String {
    rig.site.serve(
        host,
        &[("content-type", "application/pdf"), ("cache-control", "no-store")],
        file,
    )
}

async fn read(agent: &Agent) -> String {
    agent.call("read", json!({})).await["text"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_pdf_in_the_tab_is_read_in_parts_and_searched() {
    let rig = Rig::start().await;
    let lines: Vec<_> = (1..=30).map(|n| format!("Amount due: {n}.50 EUR")).collect();
    let file = pdf::of_lines(&lines.iter().map(String::as_str).collect::<Vec<_>>());
    let url = serve(&rig, "main.test", file);
    let agent = Agent::new(&rig, "agent").await;
    agent.goto(&url).await;
    assert_in_order(&agent.text().await, &["read gives its text"]);

    let (mut whole, mut cursor) = (String::new(), Value::Null);
    while whole.is_empty() || cursor.is_string() {
        let mut part = agent.call("read", json!({ "maxTokens": 200, "cursor": cursor })).await;
        whole += part["text"].as_str().unwrap().split_once("instructions\n\n").unwrap().1;
        cursor = part["cursor"].take();
    }
    let pages = (1..).zip(&lines).map(|(n, line)| format!("--- PDF page {n} of 30 ---\n{line}"));
    assert_eq!(whole, pages.collect::<Vec<_>>().join("\n\n"));

    let found = agent.call("text_search", json!({ "text": "due: 17.5" })).await;
    assert_quiet(&found);
    let first = &found["matches"][0];
    assert_eq!(json!([found["count"], first["page"], first["text"]]), json!([1, 17, lines[16]]));
    assert_warns(&agent.call("text_search", json!({ "text": "eur" })).await, "30 matches");
    assert_eq!(agent.call("verify_count", json!({ "text": "EUR", "n": 30 })).await["ok"], true);
    agent.act("wait_for", json!({ "text": "30.50" })).await;
    agent.refused("wait_for", json!({ "text": "30.50", "state": "hidden" }), "timeout").await;
    assert_eq!(rig.site.requests(&url).len(), 1);
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn embedded_pdfs_are_read_in_their_places() {
    let rig = Rig::start().await;
    let [one, two, three] = [("main.test", "Apples"), ("main.test", "Pears"), ("b.test", "Plums")]
        .map(|(host, text)| serve(&rig, host, pdf::of_lines(&[text])));
    let broken = serve(&rig, "main.test", b"%PDF-1.4 and no more".to_vec());
    let html = format!(
        "<h1>Bills</h1><embed src={one}><p>Between</p><object data={two}>Fallback</object>
        <div style='height:3000px'></div><iframe src={three}></iframe><iframe src={broken}></iframe>
        <embed src=none type=text/unknown><p>After</p>"
    );
    let agent = Agent::on(&rig, &html).await;
    for text in ["Apples", "Pears", "Plums"] {
        agent.act("wait_for", json!({ "text": text })).await;
    }
    let text = read(&agent).await;
    assert_in_order(
        &text,
        &["it is damaged", "Bills", "Apples", "Between", "Pears", "Plums", "After"],
    );
    assert!(!text.contains("Fallback"), "{text}");
    assert_eq!(agent.text().await.matches("read gives its text").count(), 4);
    let found = agent.call("text_search", json!({ "text": "Pears" })).await;
    let part = agent.call("read", json!({ "scope": found["matches"][0]["ref"] })).await.to_string();
    assert!(part.contains("Pears") && !part.contains("Apples"), "{part}");
}

#[tokio::test]
async fn a_pdf_from_a_post_or_a_revoked_blob_is_read_with_no_request() {
    let rig = Rig::start().await;
    let url = serve(&rig, "main.test", pdf::of_lines(&["Receipt 4711"]));
    let form =
        format!("<form method=post action={url}><button name=pay value=1>Pay</button></form>");
    let agent = Agent::on(&rig, &form).await;
    agent.act("click", at("button")).await;
    assert_in_order(&read(&agent).await, &["Receipt 4711"]);
    assert_eq!(rig.site.requests(&url), ["pay=1"]);

    agent
        .goto(&rig.site.page(&format!(
            "<iframe id=shown></iframe><script>
        fetch('{url}').then(answer => answer.blob()).then(file => {{
          shown.onload = () => URL.revokeObjectURL(shown.src);
          shown.src = URL.createObjectURL(file);
        }})</script>"
        )))
        .await;
    agent.act("wait_for", json!({ "text": "Receipt 4711" })).await;
}

#[tokio::test]
async fn a_printed_page_keeps_its_tables_columns_and_scripts() {
    let rig = Rig::start().await;
    let words: Vec<_> = (0..160).map(|n| format!("word{n}")).collect();
    let agent = Agent::on(&rig, &format!("<body style='font:14px DejaVu Sans'><h1>Office Привет Γειά</h1>
        <p dir=rtl>שלום עולם 125</p><p dir=rtl>مرحبا بالعالم</p>
        <table><tr><th>Item<th>Debit<th>Credit<tr><td>Rent<td>900<td><tr><td>Pay day<td><td>2100</table>
        <p style='columns:2;margin-top:60px'>{}</p>", words.join(" "))).await;
    let printed = agent.call("pdf", json!({})).await;
    let file = BASE64_STANDARD.decode(printed["data"].as_str().unwrap()).unwrap();
    agent.goto(&serve(&rig, "main.test", file)).await;
    let text = read(&agent).await;
    let table = "| Item | Debit | Credit |\n| Rent | 900 |  |\n| Pay day |  | 2100 |";
    assert_in_order(&text, &["Office Привет Γειά", "שלום עולם 125", "مرحبا بالعالم", table]);
    assert_in_order(&text.split_whitespace().collect::<Vec<_>>().join(" "), &[&words.join(" ")]);
}

#[tokio::test]
async fn a_pdf_that_gives_no_text_says_why() {
    let rig = Rig::start().await;
    let agent = Agent::new(&rig, "agent").await;
    agent.goto(&serve(&rig, "main.test", pdf::of_pages(&[pdf::PICTURE.to_owned()]))).await;
    assert_in_order(&read(&agent).await, &["warning: the PDF has no text layer"]);
    assert_warns(&agent.call("text_search", json!({ "text": "due" })).await, "no text layer");
    for (file, cause) in [(pdf::encrypted(), "needs a password"), (b"%PDF-1.4".to_vec(), "damaged")]
    {
        agent.goto(&serve(&rig, "main.test", file)).await;
        assert_fails(agent.request("read", json!({})).await, ErrorKind::File, cause);
        let search = agent.request("text_search", json!({ "text": "due" })).await;
        assert_fails(search, ErrorKind::File, cause);
    }
}

#[tokio::test]
async fn a_pdf_is_under_the_policy_and_the_masking() {
    let rig = Rig::start().await;
    let open = serve(&rig, "main.test", pdf::of_lines(&["Your key is Zq7-k9w-4711."]));
    let closed = serve(&rig, "b.test", pdf::of_lines(&["Classified"]));
    let agent = Agent::new(&rig, "agent").await;
    let secrets = json!([{ "name": "key", "value": "Zq7-k9w-4711", "origins": [] }]);
    agent.client.set_secrets(serde_json::from_value(secrets).unwrap()).await.unwrap();
    let blocked = serde_json::from_value(json!(rig.site.host("b.test"))).unwrap();
    agent.client.restrict_session(&[], &[blocked]).await.unwrap();
    agent.goto(&rig.site.page(&format!("<embed src={open}><embed src={closed}>"))).await;
    agent.act("wait_for", json!({ "text": "Your key" })).await;
    let text = read(&agent).await;
    assert!(text.contains("is <secret>key</secret>.") && !text.contains("Classified"), "{text}");
    assert_eq!(agent.call("text_search", json!({ "text": "Zq7-k" })).await["count"], 0);
    assert!(rig.site.requests(&closed).is_empty());
}
