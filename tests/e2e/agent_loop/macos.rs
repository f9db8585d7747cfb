//! What a browser on macOS is sent. Blink's type-ahead and editing commands are the same on every
//! system, so they can judge it here.

use super::*;

async fn on_a_mac(rig: &SharedRig, html: &str) -> Agent {
    let agent = Agent::on(rig, html).await;
    let tab = agent.act("hover", at("body")).await["tabId"].clone();
    let call = json!({
        "target": { "tabId": tab },
        "method": "Emulation.setUserAgentOverride",
        "commandParams": { "userAgent": "Mac", "platform": "MacIntel" },
    });
    agent.client.request("executeCdp", call).await.unwrap();
    agent.act("reload", json!({})).await;
    agent
}

#[tokio::test]
async fn a_select_is_changed_once_by_its_options_first_letter() {
    let rig = SharedRig::start().await;
    let months: String = (1..=12).map(|month| format!("<option>{month}")).collect();
    let agent = on_a_mac(&rig, &format!(r#"<select id=month>{months}</select>
        <select id=land><option><option>Afghanistan<option disabled>Åland<option>Albania<option>🇨🇭 Suisse</select>
        <script>seen = []; onkeydown = e => seen.push(e.key);
          onchange = e => seen.push(`${{e.target.value}} ${{e.isTrusted}}`)</script>"#)).await;
    for (selector, option, seen) in [
        ("#month", "12", &["1", "12 true"][..]),
        ("#month", "2", &["2", "2 true"]),
        ("#month", "1", &["1", "1 true"]),
        ("#land", "Albania", &["A", "Albania true"]),
        ("#land", "", &[" false"]),
        ("#land", "🇨🇭 Suisse", &["🇨🇭 Suisse false"]),
    ] {
        agent.act("select", json!({ "selector": selector, "values": [option] })).await;
        assert_eq!(agent.evaluate("seen.splice(0)").await, json!(seen), "{option}");
    }
}

#[tokio::test]
async fn shortcuts_hold_command_and_edit_as_on_a_mac() {
    let rig = SharedRig::start().await;
    let html =
        "<textarea id=t onclick='held = [event.metaKey, event.ctrlKey]'>one two\nthree</textarea>";
    let agent = on_a_mac(&rig, html).await;
    agent.act("click", json!({ "selector": "#t", "modifiers": ["ControlOrMeta"] })).await;
    assert_eq!(agent.evaluate("held").await, json!([true, false]));
    for (key, start, end, text) in [
        ("ControlOrMeta+A", 0, 13, "one two\nthree"),
        ("Meta+ArrowUp", 0, 0, "one two\nthree"),
        ("Meta+Shift+ArrowRight", 0, 7, "one two\nthree"),
        ("Meta+ArrowDown", 13, 13, "one two\nthree"),
        ("Meta+Backspace", 8, 8, "one two\n"),
        ("Meta+Z", 13, 13, "one two\nthree"),
        ("Meta+Shift+Z", 8, 8, "one two\n"),
        ("Control+P", 0, 0, "one two\n"),
        ("Control+F", 1, 1, "one two\n"),
        ("Control+T", 2, 2, "noe two\n"),
        ("Control+D", 2, 2, "no two\n"),
        ("Control+K", 2, 2, "no\n"),
    ] {
        assert_quiet(&agent.act("press", json!({ "key": key })).await);
        let now = agent.evaluate("[t.selectionStart, t.selectionEnd, t.value]").await;
        assert_eq!(now, json!([start, end, text]), "{key}");
    }
    assert_warns(&agent.act("press", json!({ "key": "Control+A" })).await, "ControlOrMeta");
    assert_eq!(agent.evaluate("[t.selectionStart, t.selectionEnd]").await, json!([0, 0]));
}
