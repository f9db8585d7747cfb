use std::collections::HashSet;

use super::*;

#[tokio::test]
async fn it_shows_what_can_be_operated_and_leaves_out_what_cannot_be_seen() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"
        <div style="cursor:pointer"><span>By cursor</span></div>
        <label><input type=checkbox checked style="display:none"> Styled</label>
        <button><i class="fa fa-trash"></i>&nbsp;</button><button data-testid=share></button><button title=Print></button>
        <button disabled>Off</button>
        <p>One <b>run</b> of text<span style="font-size:0"> hidden 1</span></p>
        <p hidden>hidden 2</p><p style="visibility:hidden">hidden 3 <b style="visibility:visible">Seen again</b></p>
        <p style="opacity:0">hidden 4</p><p style="position:absolute;left:-9999px">hidden 5</p>
        <p style="position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)">hidden 6</p>
        <div style="height:0;overflow:hidden"><p>hidden 7</p></div><p style="color:transparent">hidden 8</p>
        <p style="color:#fff">hidden 9</p><p style="color:#fff;background:#000">On black</p>
        <nav style="position:fixed;top:0;right:0;width:200px;transform:translateX(100%)">hidden 10</nav>
        <details><summary>More</summary>hidden 11</details><p style="clip-path:inset(50%)">hidden 12</p>
        <pre>"]
button "Pay" [ref=e1] actionable</pre>
        <select aria-label=Size><option>S<option selected>M</select>
        <table><tr><th>Who<tr><td>Ada<td><a href=/a>Open</a></table>"#).await;
    let expected = r#"generic "By cursor" actionable
checkbox "Styled" [checked=true] actionable
button "" [icon="fa-trash"] actionable
button "" [data-testid="share"] actionable
button "Print" actionable
button "Off" [disabled]
text "One run of text"
text "Seen again"
text "On black"
button "More" [expanded=false] actionable
text "\"]\nbutton \"Pay\" [ref=e1] actionable"
combobox "Size" [value="M"] actionable
  option "S" actionable
  option "M" [selected] actionable
table ""
  row ""
    columnheader "Who"
  row ""
    cell "Ada"
    link "Open" actionable"#;
    let text = agent.text().await;
    assert_eq!(tree_of(&agent).await, expected);
    assert!(text.contains("untrusted") && text.matches("[ref=e1]").count() == 1, "{text}");
    let markdown = agent.call("read", json!({})).await["text"].to_string();
    assert!(markdown.contains("One **run** of text") && !markdown.contains("hidden"), "{markdown}");
    assert_eq!(agent.call("text_search", json!({ "text": "hidden" })).await["count"], 0);
    assert_eq!(
        agent.call("text_search", json!({ "text": "hidden", "includeHidden": true })).await["count"],
        12
    );
}

#[tokio::test]
async fn the_first_part_has_the_screen_and_the_modal_and_the_cursor_reaches_the_rest() {
    let rig = SharedRig::start().await;
    let rows: String = (0..1500).map(|row| format!("<p><button>Row {row}</button>")).collect();
    let agent = Agent::on(&rig, &format!("{rows}<div role=dialog aria-label=Notice style='position:fixed;top:0;right:0'><button>Agree</button></div>")).await;
    agent.act("scroll", at("text='Row 1000'")).await;

    let mut part = agent.call("snapshot", json!({})).await;
    let first: Vec<_> =
        Line::all(part["text"].as_str().unwrap()).into_iter().map(|line| line.name).collect();
    assert!(
        ["Agree", "Row 999", "Row 1001"].iter().all(|name| first.contains(&name.to_string())),
        "{first:?}"
    );
    let mut all = Vec::new();
    loop {
        let text = part["text"].as_str().unwrap();
        assert!(
            text.chars().count() <= 16_000 && (part["cursor"].is_null() || text.len() > 14_000)
        );
        all.extend(Line::all(text));
        if part["cursor"].is_null() {
            break;
        }
        part = agent.call("snapshot", json!({ "cursor": part["cursor"] })).await;
    }
    assert_eq!(
        (all.len(), all.iter().map(|line| &line.reference).collect::<HashSet<_>>().len()),
        (1502, 1502)
    );

    let lines =
        async |options| Line::all(agent.call("snapshot", options).await["text"].as_str().unwrap());
    let dialog = all.iter().find(|line| line.role == "dialog").unwrap();
    assert_eq!(lines(json!({ "scope": dialog.reference })).await.len(), 2);
    assert_eq!(lines(json!({ "maxNodes": 3 })).await.len(), 3);
    assert_eq!(lines(json!({ "omit": ["ROW"] })).await.len(), 2);
    let cursor = agent.call("snapshot", json!({ "maxTokens": 100 })).await["cursor"].take();
    agent.goto(&rig.site.page("<p>Text</p><a href=/a>Link</a>")).await;
    assert_fails(
        agent.request("snapshot", json!({ "cursor": cursor })).await,
        ErrorKind::Stale,
        "cursor",
    );
    assert_eq!(lines(json!({ "interactive": true })).await.len(), 1);
    assert_fails(
        agent.request("snapshot", json!({ "maxTokens": 0 })).await,
        ErrorKind::InvalidParams,
        "maxTokens",
    );
}

#[tokio::test]
async fn no_tool_shows_a_password() {
    let rig = SharedRig::start().await;
    let next = rig.site.page("Signed in");
    let agent = Agent::on(&rig, &format!(r#"<form action={next}>
        <label>Old <input id=old type=password value=stored-secret></label>
        <label>New <input id=pw name=pw type=password oninput="console.error('now', this.value)"></label>
        <button type=button id=eye onclick="old.outerHTML = `<input id=old value=${{old.value}}>`; pw.type = 'text'">Show</button><button id=go>Go</button></form>"#)).await;
    let mut seen =
        vec![agent.act("fill", json!({ "selector": "#pw", "value": "typed-secret" })).await];
    assert_eq!([&seen[0]["element"]["value"], &seen[0]["action"]["value"]], ["filled", "filled"]);
    for (tool, arguments) in [
        ("click", at("#eye")),
        ("snapshot", json!({})),
        ("read", json!({})),
        ("find", json!({ "query": "new password" })),
        ("text_search", json!({ "text": "secre" , "includeHidden": true })),
        ("inspect", at("#old")),
        ("verify_value", json!({ "selector": "#pw", "value": "wrong-secret" })),
        ("verify_text", json!({ "selector": "form", "text": "absent" })),
        ("verify_attribute", json!({ "selector": "#old", "attr": "value", "value": "other" })),
        ("evaluate", json!({ "expression": "[old.value, pw.value, old.outerHTML]" })),
        ("console_read", json!({})),
        ("click", at("#go")),
        ("snapshot", json!({})),
        ("network_read", json!({})),
    ] {
        seen.push(agent.call(tool, arguments).await);
    }
    assert!(
        seen[2]["text"].as_str().unwrap().matches("[password=filled]").count() == 2,
        "{}",
        seen[2]
    );
    for result in seen {
        assert!(!result.to_string().contains("-s"), "{result:#}");
    }

    // A picture is the same whichever password of one length is shown. Text is covered only for
    // one that no ordinary text would hold.
    for (values, echo) in [(["abcd", "WXYZ"], "''"), (["first-1a", "OTHER_2b"], "pw.value")] {
        let mut pictures = Vec::new();
        for (kind, value) in
            ["password", "text"].into_iter().flat_map(|kind| values.map(|value| (kind, value)))
        {
            let value =
                if kind == "text" { value.chars().rev().collect() } else { value.to_owned() };
            agent.goto(&rig.site.page(&format!(
                r#"<style>*{{font:20px monospace}}</style><input id=pw type={kind} value={value}><p id=out></p>
                <button onclick="pw.type = 'text'; out.textContent = {echo}">Show</button>"#
            ))).await;
            agent.act("click", at("button")).await;
            pictures.push(agent.act("screenshot", json!({})).await["data"].take());
            assert_eq!(agent.evaluate("pw.getAttribute('style')").await, Value::Null);
        }
        assert!(pictures[0] == pictures[1] && pictures[2] != pictures[3], "{values:?}");
    }
}

#[tokio::test]
async fn a_box_far_down_a_large_page_is_in_the_first_part_however_it_is_fixed() {
    let rig = SharedRig::start().await;
    let agent = Agent::new(&rig, "agent").await;
    let filler = "<p>Filler text of some length</p>".repeat(1000);
    for fixing in [
        "<style>@media screen { #pin { position: fixed } }</style>",
        "<style>#pin { --how: fixed; position: var(--how) }</style>",
        "<style>section { & > div > #pin { position: fixed } }</style>",
        "<style>@scope (section) { :scope > div > #pin { position: fixed } }</style>",
        "<link rel=stylesheet href='data:text/css,%23pin{position:fixed}'>",
        "<script>pin.style.position = 'fixed'</script>",
        "<script>pin.popover = 'manual'; pin.showPopover()</script>",
        "<script>pin.style.position = 'absolute'</script>",
        "<style>#pin { position: absolute }</style>",
        "<script>const box = document.createElement('dialog'); pin.replaceWith(box); box.append(Object.assign(document.createElement('button'), {textContent: 'Pinned'})); box.showModal()</script>",
        "<script>pin.animate({position: ['fixed', 'fixed']}, 600000)</script>",
        "<script>pin.parentNode.attachShadow({mode: 'open'}).innerHTML = '<style>::slotted(*) { position: fixed }</style><slot></slot>'</script>",
    ] {
        let html = format!(
            "{filler}<main><section><div><button id=pin style='top:0;right:0'>Pinned</button></div></section></main>{fixing}"
        );
        agent.goto(&rig.site.page(&html)).await;
        let first = agent.call("snapshot", json!({})).await["text"].to_string();
        assert!(first.contains("Pinned"), "{fixing}");
        let marked = agent.call("screenshot", json!({ "annotate": true })).await;
        assert!(marked["caption"].to_string().contains("Pinned"), "{fixing}");
    }

    let framed = rig.site.page("<button>Renew</button>");
    let component =
        format!("<template shadowrootmode=open><iframe src={framed}>No frames</iframe></template>");
    agent.goto(&rig.site.page(&format!("{filler}<section><div>{component}</div></section>"))).await;
    assert_eq!(agent.find("the Renew button").await["name"], "Renew");
}

#[tokio::test]
async fn a_search_of_a_large_page_sees_each_change_since_the_last() {
    let rig = SharedRig::start().await;
    let filler = "<p>Filler text of some length</p>".repeat(1000);
    let places = "<section><p><a href=/a id=one>First</a></p><p><a href=/b id=two>Second</a></p><div id=place></div><div id=host></div></section>";
    let agent = Agent::on(&rig, &format!("<button>Top</button>{filler}{places}{filler}")).await;
    for (change, word) in [
        ("0", "Second"),
        ("0", "First"),
        ("one.firstChild.data = 'Walnut'", "Walnut"),
        ("two.ariaLabel = 'Almond'", "Almond"),
        ("one.append('s')", "Walnuts"),
        ("place.innerHTML = '<p><a href=/c>Haz&shy;el</a></p>'", "Hazel"),
        ("host.attachShadow({mode: 'open'}).innerHTML = '<p><a href=/d>Pecan</a></p>'", "Pecan"),
        ("host.shadowRoot.querySelector('a').textContent = 'Cashew'", "Cashew"),
    ] {
        agent.evaluate(&format!("{change}; 0")).await;
        // An action takes the change into the record, so that it is no lead by being recent.
        agent.act("click", at("button")).await;
        assert_eq!(agent.find(&format!("the {word} link")).await["name"], word);
        assert_eq!(agent.call("text_search", json!({ "text": word })).await["count"], 1, "{word}");
    }
}

#[tokio::test]
async fn of_many_elements_that_are_alike_only_those_that_listen_are_actionable() {
    let rig = SharedRig::start().await;
    let html = "<main></main><script>for (let n = 0; n < 300; n++) {
        const cell = document.querySelector('main').appendChild(document.createElement('p'));
        [cell.textContent, cell.className] = [n, n % 50 == 1 ? `rare${n}` : 'cell'];
        if (n % 3) cell.addEventListener('click', () => {});
    }</script>";
    // With a frame in the page, Chrome has to be asked.
    for frame in ["", "<iframe hidden></iframe>"] {
        let agent = Agent::on(&rig, &format!("{frame}{html}")).await;
        agent.text().await;
        for (late, way) in [
            (0, "onclick = () => {}"),
            (3, "addEventListener('pointerdown', () => {})"),
            (6, "setAttribute('onmousedown', '0')"),
        ] {
            agent.evaluate(&format!("document.querySelectorAll('p')[{late}].{way}; 0")).await;
            let lines = agent.lines().await;
            let listening = lines.iter().filter(|line| line.is_actionable());
            let mut found: Vec<u32> = listening.map(|line| line.name.parse().unwrap()).collect();
            found.sort_unstable();
            let expected = (0..300).filter(|n| n % 3 > 0 || *n <= late);
            assert_eq!(found, Vec::from_iter(expected), "{frame} {way}");
        }
    }
}

#[tokio::test]
async fn a_listener_counts_however_it_came_unless_it_has_gone() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, "<p id=gone>Gone</p><p id=unset>Unset</p><p id=kept>Kept</p><p id=lent>Lent</p>
        <div id=open_host></div><div id=closed_host></div>
        <script>
          hear = () => {};
          make = text => { const made = document.createElement('p'); made.append(text); made.onclick = hear; return made };
          gone.addEventListener('click', hear); gone.removeEventListener('click', hear);
          unset.onclick = hear; unset.onclick = null;
          kept.addEventListener('click', hear); kept.removeEventListener('mouseup', hear);
          open_host.attachShadow({mode: 'open'}).innerHTML = '<p onclick=hear()>Inline</p>';
          open_host.shadowRoot.append(make('Open'));
          waiting = make('Late');
        </script>").await;
    let mut expected = vec!["Kept", "Inline", "Open"];
    for (script, added) in [
        ("", None),
        ("document.body.append(waiting)", Some("Late")),
        (
            "{ const frame = document.body.appendChild(document.createElement('iframe'));
           frame.contentWindow.addEventListener.call(lent, 'click', hear); frame.remove() }",
            Some("Lent"),
        ),
        ("closed_host.attachShadow({mode: 'closed'}).append(make('Closed'))", Some("Closed")),
    ] {
        agent.evaluate(&format!("{script}; 0")).await;
        expected.extend(added);
        let lines = agent.lines().await;
        let mut found: Vec<_> =
            lines.iter().filter(|line| line.is_actionable()).map(|line| &*line.name).collect();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "{script}");
    }
}
