use super::*;

fn put(selector: &str, value: &str) -> Value {
    json!({ "selector": selector, "value": value })
}

#[tokio::test]
async fn text_goes_in_as_keys_in_any_script_and_is_read_back() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, r#"<input id=plain value=old><input id=keys onkeydown="typed += event.key">
        <textarea id=chat onkeydown="if (event.key == 'Enter') document.title = 'sent'"></textarea>
        <div id=rich contenteditable><p>Old <b>text</b></p><p>More</p></div>
        <iframe id=frame srcdoc="<body contenteditable aria-label=Framed>x"></iframe>
        <input id=phone><input id=late><input id=short maxlength=4><input id=amount type=number value=7>
        <div><input id=code maxlength=1><input maxlength=1><input maxlength=1></div>
        <span style="position:relative"><input id=float><span style="position:absolute;inset:0">Floating label</span></span>
        <script>
          typed = '';
          const mask = digits => digits.replace(/\D/g, '').replace(/^(\d{3})(\d)/, '($1) $2').replace(/( \d{3})(\d)/, '$1-$2');
          phone.onkeydown = e => { e.preventDefault(); phone.value = e.key == 'Backspace' ? '' : mask(phone.value + e.key) };
          late.oninput = () => { late.value = mask(late.value); late.setSelectionRange(0, 0); requestAnimationFrame(() => late.setSelectionRange(99, 99)) };
          code.parentNode.oninput = e => e.target.nextSibling?.focus();
        </script>"#).await;
    let long = "A long text. ".repeat(400) + "End";
    for (selector, value) in [
        ("#plain", "Zoë 東京 مرحبا 👩‍👩‍👧 <&\"'>"),
        ("#plain", ""),
        ("#keys", "Hi, 5!"),
        ("#chat", "one\n\ttwo\n"),
        ("#rich", "New text"),
        ("role=textbox[name=Framed]", "inside"),
        ("#amount", "-12.5"),
        ("#float", "under"),
    ] {
        let result = agent.act("fill", put(selector, value)).await;
        assert_eq!(result["element"]["value"], value, "{result:#}");
        assert_quiet(&result);
    }
    assert_quiet(&agent.act("fill", put("#rich", "Two\nlines")).await);
    assert_quiet(&agent.act("fill", put("#chat", &long)).await);
    assert_eq!(
        agent.evaluate("[typed, document.title, chat.value]").await,
        json!(["Hi, 5!", "", long])
    );
    for (selector, value, shown, warning) in [
        ("#phone", "5551234567", "(555) 123-4567", "reformatted"),
        ("#late", "5551234567", "(555) 123-4567", "reformatted"),
        ("#short", "123456", "1234", "cut"),
        ("#phone", "5550000000", "(555) 000-0000", "reformatted"),
        ("#code", "482", "4", "several boxes"),
    ] {
        let result = agent.act("fill", put(selector, value)).await;
        assert_eq!(
            [&result["element"]["value"], &result["element"]["valueRequested"]],
            [shown, value],
            "{result:#}"
        );
        assert_warns(&result, warning);
    }
    let pressed = agent.act("press", json!({ "selector": "#short", "key": "Control+A" })).await;
    assert_eq!(pressed["element"]["focused"], true);
    assert_eq!(agent.act("press", json!({ "key": "Backspace" })).await["element"]["value"], "");
    assert_fails(
        agent.request("press", json!({ "key": "Hello" })).await,
        ErrorKind::InvalidParams,
        "no key",
    );
}

#[tokio::test]
async fn a_field_that_does_not_take_the_text_is_no_success() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, r#"<input id=locked readonly value=kept><input id=off disabled><button id=button>B</button>
        <input id=deaf onbeforeinput="event.preventDefault()"><input id=number type=number><input id=day type=date value=2020-01-02>
        <input id=undone value=old oninput="setTimeout(() => this.value = 'old', 400)">
        <p><input id=jumpy oninput="chat.focus()"></p><textarea id=chat></textarea>"#).await;
    for (selector, kind) in [
        ("#locked", "read_only"),
        ("#off", "disabled"),
        ("#button", "wrong_element"),
        ("#deaf", "rejected"),
        ("#number", "bad_value"),
        ("#day", "bad_value"),
        ("#jumpy", "rejected"),
    ] {
        agent.refused("fill", put(selector, "abc"), kind).await;
    }
    agent
        .refused(
            "fill",
            json!({ "selector": "#undone", "value": "x", "timeoutMs": 20_000 }),
            "rejected",
        )
        .await;
    assert_eq!(
        agent.evaluate("[locked.value, day.value, chat.value]").await,
        json!(["kept", "2020-01-02", ""])
    );
}

#[tokio::test]
async fn dates_ranges_and_selects_get_one_trusted_change() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, &format!(r#"{}<input id=date type=date><input id=time type=time><input id=both type=datetime-local>
        <input id=month type=month><input id=week type=week><input id=range type=range><input id=color type=color><input id=tick type=checkbox>
        <select id=one><option>First<optgroup label=G><option disabled>Off<option value=t>Third<option>Fourth</optgroup></select>
        <select id=many multiple><option selected>A<option>B<option>C</select>
        <select id=stubborn onchange="this.selectedIndex = 0"><option>A<option>B</select>"#, listening("change"))).await;
    for (id, value) in [
        ("date", "2024-01-31"),
        ("date", "2026-12-01"),
        ("time", "23:05"),
        ("both", "2026-02-28T00:30"),
        ("month", "2026-12"),
        ("week", "2026-W53"),
        ("range", "100"),
        ("range", "0"),
        ("one", "t"),
        ("one", "First"),
    ] {
        let result = agent.act("fill", put(&format!("#{id}"), value)).await;
        assert_eq!(
            (&result["element"]["value"], agent.evaluate("heard.splice(0)").await),
            (&json!(value), json!([format!("change:{id}")]))
        );
        assert_quiet(&result);
    }
    assert_warns(&agent.act("fill", put("#color", "#ff8800")).await, "script-made");
    assert_eq!(agent.act("fill", put("#tick", "true")).await["element"]["checked"], true);
    let choose = |selector, values: &[&str]| json!({ "selector": selector, "values": values });
    assert_eq!(agent.act("select", choose("#many", &["C", "B"])).await["element"]["value"], "B, C");
    agent.refused("select", choose("#one", &["Off"]), "disabled").await;
    let missing = agent.refused("select", choose("#one", &["Fifth"]), "no_option").await;
    assert!(missing["error"].as_str().unwrap().contains("\"Fourth\""), "{missing:#}");
    agent.refused("select", choose("#stubborn", &["B"]), "rejected").await;
    agent.refused("select", choose("#tick", &["B"]), "wrong_element").await;
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn custom_comboboxes_are_opened_searched_and_scrolled() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, r#"<p>Green</p><div id=plain style="cursor:pointer">Colour</div>
        <input id=city role=combobox aria-controls=cities><ul id=cities role=listbox></ul>
        <button id=year role=combobox aria-controls=years>Year</button>
        <div id=years role=listbox hidden style="height:100px;overflow:auto;position:relative"><div style="height:2000px"></div></div>
        <script>
          const option = (text, owner, more) => Object.assign(document.createElement('div'), { textContent: text, onclick: () => { owner.value = owner.textContent = text; picked.push(text) } }, more);
          picked = [];
          plain.onclick = () => setTimeout(() => document.body.append(option('Red', plain), option('Green', plain)), 150);
          city.oninput = () => fetch('/after/100').then(() => cities.replaceChildren(...['Lisbon North', 'Lisbon'].filter(c => c.startsWith(city.value)).map(c => option(c, city, { role: 'option' }))));
          year.onclick = years.onscroll = () => {
            years.hidden = false;
            const first = Math.floor(years.scrollTop / 20);
            years.firstChild.replaceChildren(...[0, 1, 2, 3, 4, 5].map(n => option(1950 + first + n + '', year, { role: 'option', style: `position:absolute;height:20px;top:${(first + n) * 20}px` })));
          };
        </script>"#).await;
    for (selector, option) in [("#plain", "Green"), ("#city", "Lisbon"), ("#year", "1987")] {
        agent.act("choose_option", json!({ "selector": selector, "option": option })).await;
    }
    agent
        .refused("choose_option", json!({ "selector": "#city", "option": "Paris" }), "no_option")
        .await;
    assert_eq!(agent.evaluate("picked").await, json!(["Green", "Lisbon", "1987"]));
}

#[tokio::test]
async fn a_form_is_resolved_first_and_stops_at_its_first_error() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, r#"<form onsubmit="event.preventDefault(); this.after('Sent ' + a.value + b.value + c.checked)">
        <input id=a><input id=b><input id=c type=checkbox><input id=locked readonly><button>Send</button></form>"#).await;
    let form = |fields: &[Value]| json!({ "fields": fields, "submit": at("button") });
    let missed =
        agent.refused("fill_form", form(&[put("#a", "1"), put("#absent", "2")]), "not_found").await;
    assert_eq!(
        [0, 1, 2].map(|index| missed["fieldResolution"][index]["ok"] == true),
        [true, false, true]
    );
    assert_eq!(agent.evaluate("a.value").await, "");
    let stopped = agent
        .refused(
            "fill_form",
            form(&[put("#a", "1"), put("#locked", "2"), put("#b", "3")]),
            "read_only",
        )
        .await;
    assert_eq!(stopped["fillFailure"], json!({ "atIndex": 1, "skipped": [2] }));
    let sent =
        agent.act("fill_form", form(&[put("#a", "x"), put("#b", "y"), put("#c", "true")])).await;
    assert_eq!(names(&sent["structure"]["appeared"]), ["Sent xytrue"]);
    assert_eq!([&sent["elements"][1]["value"], &sent["element"]["displayText"]], ["y", "Send"]);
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

#[tokio::test]
async fn what_the_page_or_the_browser_takes_back_is_no_success() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, r#"<input id=undone type=checkbox onchange="fetch('/after/100').then(() => this.checked = false)">
        <select id=reverted onchange="setTimeout(() => this.value = 'A', delay)"><option>A<option>B</select>
        <form onsubmit="event.preventDefault(); document.title = 'sent'"><input id=tick type=checkbox><input name=matches id=need required>
          <select id=resets onchange="tick.checked = false"><option>A<option>B</select><button id=send>Send</button></form>
        <input id=stuck type=checkbox onclick="return false"><fieldset disabled><button id=off>Off</button></fieldset>
        <label id=terms><input id=agree type=checkbox hidden>I <a href=#terms>accept the very long terms and conditions of sale</a></label>
        <p id=stepper onpointerdown="this.append('+'); this.style.marginTop = '90px'">0</p><textarea id=lines></textarea>"#).await;
    let patient = |mut call: Value| {
        call["timeoutMs"] = json!(20_000);
        call
    };
    agent.refused("fill", patient(put("#undone", "true")), "rejected").await;
    // The page's answer may come between any two of our looks at the field.
    for delay in [0, 5, 10, 15, 20, 30, 50, 100] {
        agent.evaluate(&format!("delay = {delay}")).await;
        let choice = json!({ "selector": "#reverted", "values": ["B"] });
        agent.refused("select", patient(choice), "rejected").await;
    }
    for fields in
        [vec![put("#need", "")], vec![put("#need", "x"), put("#tick", "true"), put("#resets", "B")]]
    {
        agent
            .refused(
                "fill_form",
                patient(json!({ "fields": fields, "submit": at("#send") })),
                "rejected",
            )
            .await;
    }
    assert_warns(&agent.act("click", at("#stuck")).await, "as before");
    agent.refused("click", json!({ "selector": "#off", "force": true }), "disabled").await;
    agent.act("click", at("#terms")).await;
    assert_warns(&agent.act("click", at("#stepper")).await, "maybe no click");
    assert_quiet(&agent.act("fill", put("#lines", &("x y\n".repeat(5000) + "z"))).await);
    let state =
        agent.evaluate("[document.title, agree.checked, location.hash, stepper.textContent]").await;
    assert_eq!(state, json!(["", true, "", "0+"]));
}
