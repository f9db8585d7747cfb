use std::rc::Rc;

use super::*;

const FORM: &str = "<input id=files type=file multiple><input id=folder type=file webkitdirectory>
    <script>addEventListener('change', async event => window.got = [event.isTrusted,
      ...await Promise.all([...event.target.files].map(async file => [file.name, file.size, (await file.text()).slice(-3)]))])</script>
    <a id=blob download=made.bin>Blob</a><script>blob.href = URL.createObjectURL(new Blob([Uint8Array.from({ length: 1500000 }, (_, at) => at % 251)]))</script>";

async fn upload(agent: &Agent, input: &str, paths: Value) -> Value {
    agent.evaluate("window.got = null").await;
    agent.act("upload_file", json!({ "selector": input, "paths": paths })).await;
    eventually("the page has read them", async || {
        Some(agent.evaluate("got").await).filter(Value::is_array)
    })
    .await
}

async fn downloads_arrive_whole(rig: &CdpRig, agent: &Agent) {
    let saved = async |result: Value| {
        let id = serde_json::from_value(result["downloads"][0]["id"].clone()).unwrap();
        let path = agent.client.download_path(&id).await.unwrap().unwrap();
        (std::fs::read(&path).unwrap(), path)
    };
    let (bytes, path) = saved(agent.act("click", at("#blob")).await).await;
    assert!(bytes.into_iter().eq((0..1_500_000).map(|at| (at % 251) as u8)));
    assert_eq!(path, rig.home.path("got/made.bin"));
    rig.home.write("got/a.txt", "The user's");
    for (body, name) in [("é\r\n", "got/a (1).txt"), ("", "got/a (2).txt")] {
        let result = agent.goto(&rig.site.download("a.txt", body)).await;
        assert_eq!(saved(result).await, (body.into(), rig.home.path(name)));
    }
}

#[tokio::test]
async fn files_cross_to_and_from_a_browser_that_shares_no_disk() {
    let Some(browser) = Headless::start_on_own_disk().await else {
        return eprintln!("passed over: this system allows no mount namespace");
    };
    let rig = CdpRig::on(Some(browser), Rc::default(), &["--downloads=got"]).await;
    let agent = Agent::on(&rig, FORM).await;
    let files =
        [rig.home.write("up/é.txt", "x".repeat(700_000) + "end"), rig.home.write("up/empty", "")];
    assert_eq!(
        upload(&agent, "#files", json!(files)).await,
        json!([false, ["é.txt", 700_003, "end"], ["empty", 0, ""]])
    );
    let folder = json!({ "selector": "#folder", "path": rig.home.path("up"), "timeoutMs": 30_000 });
    let refused = agent.refused("upload_file", folder, "rejected").await;
    assert!(
        refused["error"].to_string().contains("does not see this machine's files"),
        "{refused:#}"
    );
    downloads_arrive_whole(&rig, &agent).await;
}

#[tokio::test]
async fn a_browser_on_this_disk_takes_paths_in_an_isolated_context_too() {
    let rig = CdpRig::start_with(&["--isolate", "--downloads=got"]).await;
    let agent = Agent::on(&rig, FORM).await;
    let file = rig.home.write("up/a.txt", "abc");
    assert_eq!(upload(&agent, "#files", json!([file])).await, json!([true, ["a.txt", 3, "abc"]]));
    assert_eq!(
        upload(&agent, "#folder", json!([rig.home.path("up")])).await,
        json!([true, ["a.txt", 3, "abc"]])
    );
    downloads_arrive_whole(&rig, &agent).await;
}
