use super::*;

#[tokio::test]
async fn a_result_holds_what_the_action_started() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<button id=save>Save</button><button id=dead>Dead</button><button id=toast>Toast</button><button id=noisy>Noisy</button>
        <p id=old>Unsaved</p><p id=shut hidden>Revealed</p><div id=fade style="opacity:0;transition:opacity .3s .1s">Faded in</div><ul id=list></ul>
        <script>
          const pause = ms => new Promise(done => setTimeout(done, ms));
          save.onclick = async () => {
            await pause(300);
            await (await fetch('/after/400?token=secret', { method: 'POST' })).text();
            await new Promise(done => Object.assign(request = new XMLHttpRequest(), { onload: done }).open('GET', '/404') || request.send());
            console.warn('careful'); console.error('not saved\nsecond line', 404);
            old.remove(); shut.hidden = false; fade.style.opacity = 1; save.ariaPressed = true;
            list.innerHTML = '<li>New row <button>Undo</button>';
            throw new TypeError('uncaught');
          };
          toast.onclick = () => { const note = document.body.appendChild(document.createElement('p')); note.textContent = 'Copied'; setTimeout(() => note.remove(), 800) };
          noisy.onclick = () => { for (let n = 0; n < 600; n++) { console.error(n); list.insertAdjacentHTML('beforeend', `<li>Item ${n}`) } };
        </script>"#).await;
    let old = agent.reference("text", "Unsaved").await;
    let result = agent.act("click", at("#save")).await;
    let structure = &result["structure"];
    assert_eq!(
        names(&structure["appeared"]),
        ["Revealed", "Faded in", "New row", "Undo"],
        "{result:#}"
    );
    assert_eq!(structure["removed"], json!([{ "role": "text", "name": "Unsaved", "ref": old }]));
    assert_eq!(names(&structure["changed"]), ["Save"]);
    let delta = Line::all(result["snapshotDelta"]["tree"].as_str().unwrap());
    assert!(delta.iter().any(|line| line.name == "Undo" && line.is_actionable()), "{delta:?}");
    assert_eq!(
        (&result["console"]["errors"][1], &result["console"]["warnings"]),
        (&json!("not saved"), &json!(1))
    );
    assert_eq!(result["pageErrors"], json!(["TypeError: uncaught"]));
    let network = &result["network"];
    assert_eq!(
        network["summary"],
        json!({ "total": 2, "failed": 1, "byType": { "fetch": 1, "xhr": 1 } })
    );
    assert!(
        network["mutations"][0]["urlPattern"].as_str().unwrap().ends_with("/after/:id")
            && network["requests"][1]["status"] == 404,
        "{network:#}"
    );

    let dead = agent.act("click", at("#dead")).await;
    assert_eq!(
        dead["structure"],
        json!({ "appeared": [], "removed": [], "changed": [], "newTabs": [] })
    );
    assert!(
        dead["snapshotDelta"].is_null()
            && dead["console"]["errors"] == json!([])
            && dead["navigation"]["kind"].is_null()
    );
    assert_warns(&agent.act("click", at("#toast")).await, "Copied");

    let noisy = agent.act("click", json!({ "selector": "#noisy", "maxResultTokens": 50 })).await;
    assert!(
        noisy["snapshotDelta"]["truncated"] == true
            && noisy["snapshotDelta"]["tree"].as_str().unwrap().len() <= 200,
        "{noisy:#}"
    );
    assert_eq!([&noisy["structure"]["omitted"], &noisy["console"]["dropped"]], [560, 580]);
    let log = agent.call("console_read", json!({ "limit": 2 })).await;
    assert_eq!([&log[0]["type"], &log[2]["text"]], ["dropped", "599"]);
    assert_eq!(
        agent.call("network_read", json!({ "limit": 1 })).await["requests"][0]["failed"],
        true
    );
}

/// Each action here may take `TIMEOUT`, and warns if it stops waiting for anything.
#[tokio::test]
async fn work_that_never_ends_is_not_waited_for() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<style>@keyframes spin { to { transform: rotate(1turn) } }</style>
        <button id=quiet onclick="this.after('Done')">Quiet</button><button id=start>Start</button><button id=hang onclick="fetch('/after/600000')">Hang</button>
        <i id=clock></i><script>
          var churn = () => {
            clock.style = 'display:inline-block;animation:spin 1s infinite';
            setInterval(() => fetch('/after/50'), 100);
            (async () => { for (;;) { await fetch('/after/300'); await new Promise(done => setTimeout(done, 20)) } })();
            (function again() { setTimeout(again, 200) })();
            (function draw(time) { clock.textContent = time; requestAnimationFrame(draw) })();
            setTimeout(() => {}, 600000);
          };
          start.onclick = churn;
        </script>"#).await;
    let unfinished = |result: &Value| result["warnings"].to_string().contains("still waiting");
    assert!(!unfinished(&agent.act("click", at("#start")).await));
    agent.evaluate("void fetch('/after/600000')").await;
    let result = agent.act("click", at("#quiet")).await;
    assert!(
        !unfinished(&result) && names(&result["structure"]["appeared"]).contains(&"Done"),
        "{result:#}"
    );
    assert!(unfinished(&agent.call("click", at("#hang")).await));
}

#[tokio::test]
async fn a_message_on_a_page_that_the_action_left_is_told() {
    let rig = SharedRig::start().await;
    let inbox = rig.site.page("<h1>Inbox</h1>");
    let html = format!(
        "<button onclick=\"note.innerText = 'Message sent'; setTimeout(() => location = '{inbox}', 100)\">Send</button>
         <p id=note role=status></p>"
    );
    let result = Agent::on(&rig, &html).await.act("click", at("button")).await;
    assert_eq!(result["navigation"]["to"], inbox);
    assert_eq!(result["warnings"], json!([r#"shown only for a moment: "Message sent""#]));
}
