//! The default actions.

use tabwire_agent::{ActionResult, View};

use super::*;

const WIDGETS: &str = "<title>Widgets</title>
    <select id=size aria-label=Size><option>Small<option>Large</select>
    <input id=note aria-label=Note> <input id=file type=file aria-label=Attachment>
    <button onclick='window.answer = prompt(`Who?`)'>Ask</button>
    <button draggable=true onmouseover='hint.textContent = `Hovered`'>Card</button>
    <button ondragover='event.preventDefault()' ondrop='window.dropped = true; this.append(1)'>Bin</button>
    <span id=hint></span><div id=box style='height:50px;overflow:auto'><p style='height:500px'>Inner</div>
    <p style='margin:3000px 0'>Far <a href='/linked'>below</a>";

#[tokio::test]
async fn each_default_action_does_what_it_says() {
    let rig = SharedRig::start_exclusive().await;
    let (listed, unlisted) = (rig.home.write("cv.txt", "CV"), rig.home.write("diary.txt", "No"));
    let extractor = Scripted::start([Turn::Text("It is far below"), Turn::Refused]).await;
    let settings = Settings {
        available_file_paths: vec![listed],
        output_dir: rig.home.path("pdfs"),
        ..blind()
    };
    let builder = builder(&rig, &Scripted::start([]).await, "actions").await.settings(settings);
    let agent = builder.extraction_model(extractor.client()).build().await.unwrap();
    let attempt = async |name: &str, mut params: Value| -> ActionResult {
        let state = agent.browser().observe(&View::default(), false).await.unwrap();
        for key in ["index", "target_index"] {
            if let Some(words) = params[key].as_str() {
                let listed = state.selector_map();
                let found = listed.iter().find(|(_, node)| {
                    node.facts.name == words || node.attribute("id") == Some(words)
                });
                params[key] = json!(found.unwrap_or_else(|| panic!("no {words} in {state:?}")).0);
            }
        }
        agent.multi_act(&[Action::new(name, params)], true).await.remove(0)
    };
    let act = async |name: &str, params: Value| {
        let result = attempt(name, params).await;
        assert!(result.is_ok(), "{name}: {result:?}");
        result.summary()
    };
    let (widgets, form) = (rig.site.page(WIDGETS), rig.site.page(FORM));
    act("go_to_url", json!({ "url": widgets })).await;
    assert_says(
        &act("get_dropdown_options", json!({ "index": "Size" })).await,
        &[r#""Small", "Large""#],
    );
    act("select_dropdown_option", json!({ "index": "Size", "text": "Large" })).await;
    act("input_text", json!({ "index": "Note", "text": "ab" })).await;
    act("send_keys", json!({ "keys": "Backspace" })).await;
    act("send_keys", json!({ "keys": "x y" })).await;
    act("type", json!({ "index": "Note", "text": "z!" })).await;
    act("select_text", json!({ "index": "Note", "text": "!" })).await;
    act("type", json!({ "text": "?" })).await;
    act("hover", json!({ "index": "Card" })).await;
    act("wait_for", json!({ "text": "Hovered" })).await;
    act("upload_file", json!({ "index": "Attachment", "path": "cv.txt" })).await;
    act("drag_drop", json!({ "index": "Card", "target_index": "Bin" })).await;
    act("scroll_down", json!({ "index": "box", "amount": 40 })).await;
    let asked = attempt("click", json!({ "index": "Ask" })).await;
    assert_says(&asked.details.unwrap(), &["Who?", "handle_dialog"]);
    act("handle_dialog", json!({ "accept": true, "text": "Ada" })).await;
    for (name, params, words) in [
        ("upload_file", json!({ "index": "Attachment", "path": unlisted }), "not among the files"),
        ("click_element_by_index", json!({ "index": "Attachment" }), "use upload_file"),
        ("send_keys", json!({ "keys": "Control+Nothing" }), "is no key"),
        ("scroll_up", json!({}), "nothing moved"),
        ("hover", json!({ "selector": "button" }), "no parameter"),
        ("fetch", json!({ "url": "/", "method": "POST", "part": 2 }), "send it again"),
        ("switch_tab", json!({ "page_id": 5 }), "no tab has"),
    ] {
        assert_says(&attempt(name, params).await.summary(), &["FAILED", words]);
    }
    let facts = "[size.value, note.value, file.files[0].name, dropped, box.scrollTop, answer]";
    assert_eq!(
        value_in(&agent, facts).await,
        json!(["Large", "ax yz?", "cv.txt", true, 40, "Ada"])
    );

    only_the_focused_element_is_marked(&agent).await;

    act("scroll_down", json!({ "amount": 300 })).await;
    act("scroll_up", json!({ "amount": 100 })).await;
    assert_eq!(value_in(&agent, "scrollY").await, 200);
    act("scroll_to_text", json!({ "text": "Far" })).await;
    assert!(value_in(&agent, "scrollY").await.as_f64().unwrap() > 2000.0);
    let extract = |strip| json!({ "goal": "GOAL", "should_strip_link_urls": strip });
    assert_says(&act("extract_content", extract(true)).await, &["It is far below"]);
    let question = extractor.calls()[0].state();
    assert!(
        question.contains("GOAL") && question.contains("[below]") && !question.contains("/linked"),
        "{question}"
    );
    assert_says(&act("extract_content", extract(false)).await, &["The page itself", "/linked"]);
    assert_says(&act("fetch", json!({ "url": "/after/0" })).await, &["Late answer"]);
    assert_says(&act("list_requests", json!({})).await, &["/after/:id"]);
    assert_says(&act("read_request", json!({ "url": "/after/:id" })).await, &["Late answer"]);
    let echo = rig.site.echo_on("main.test");
    let write = json!({ "url": echo, "method": "PUT", "headers": ["X-Errand: tea"], "body": "{}" });
    let written = attempt("fetch", write).await;
    assert_says(&written.summary(), &["tea"]);
    assert_says(&written.details.unwrap(), &["sent: PUT", " 200"]);
    let saved = act("fetch", json!({ "url": "/after/0", "save": true })).await;
    let (_, path) = saved.lines().next().unwrap().split_once("(HTTP 200): ").unwrap();
    assert_says(&std::fs::read_to_string(path).unwrap(), &["Late answer"]);
    assert_says(&act("list_page_tools", json!({})).await, &["page tools: 0"]);
    assert_says(
        &attempt("call_page_tool", json!({ "name": "a" })).await.summary(),
        &["no such tool"],
    );
    act("go_to_url", json!({ "url": rig.site.download("a.csv", "one,two") })).await;
    assert_says(&act("read_download", json!({})).await, &["one,two"]);
    assert_says(&attempt("read_download", json!({ "part": 2 })).await.summary(), &["is the last"]);
    assert_ne!(act("save_pdf", json!({})).await, act("save_pdf", json!({})).await);
    let pdfs = std::fs::read_dir(rig.home.path("pdfs")).unwrap();
    assert_eq!(
        pdfs.filter(|file| std::fs::read(file.as_ref().unwrap().path())
            .unwrap()
            .starts_with(b"%PDF"))
            .count(),
        2
    );
    rig.assert_user_was_left_alone().await;

    let title = async || value_in(&agent, "document.title").await;
    for url in ["http://nowhere.invalid/", "data:text/html,<script></script>"] {
        assert!(!attempt("open_tab", json!({ "url": url })).await.is_ok());
        assert_eq!(agent.browser().tabs().await.unwrap().len(), 1);
    }
    act("open_tab", json!({ "url": rig.site.page(&format!("<title>Links</title><a href='{form}' target=_blank>Out</a>")) })).await;
    act("click_element_by_index", json!({ "index": "Out" })).await;
    assert_eq!(title().await, "Form", "the tab that a click opens is followed");
    let tabs = agent.browser().tabs().await.unwrap();
    assert_eq!(
        tabs.iter().map(|tab| tab.parent_page_id).collect::<Vec<_>>(),
        [None, None, Some(1)]
    );
    act("close_tab", json!({ "page_id": 2 })).await;
    act("switch_tab", json!({ "page_id": 0 })).await;
    act("go_to_url", json!({ "url": form })).await;
    act("go_back", json!({})).await;
    act("go_forward", json!({})).await;
    act("reload", json!({})).await;
    assert_eq!(title().await, "Form");
    act("go_back", json!({})).await;
    assert_eq!(title().await, "Widgets");

    let table = rig.site.page("<table><tr><th>A<th>B<tr><td>1<td>2</table>");
    act("go_to_url", json!({ "url": table })).await;
    let saved = act("extract_table", json!({ "all": true, "save_as": "jsonl" })).await;
    let (_, path) = saved.lines().next().unwrap().split_once("complete: 1 row, saved as ").unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), "{\"A\":\"1\",\"B\":\"2\"}\n");

    let others = rig.strip().await.len() - 2;
    let users = rig.user_opens("<title>Mine</title>").await;
    rig.home.tabwire(&["policy", "model", "claim", &rig.site.host("user.test")]).await.ok();
    agent.browser().client().claim_user_tab(users).await.unwrap();
    assert_says(
        &attempt("close_tab", json!({ "page_id": 2 })).await.summary(),
        &["the user's own"],
    );
    agent.close().await.unwrap();
    assert_eq!(rig.strip().await.len(), others + 1);
}

async fn only_the_focused_element_is_marked(agent: &Agent) {
    let state = agent.browser().state();
    let card =
        &state.element_tree.nodes.iter().find(|node| node.facts.name == "Card").unwrap().facts;
    let columns = marked_columns(&agent.browser().focus_element(card.r#ref.0).await.unwrap());
    let around = card.r#box.x - 3.0..card.r#box.x + card.r#box.width + 3.0;
    assert!(columns.len() > 100 && columns.iter().all(|x| around.contains(x)));
    assert!(agent.browser().focus_element(99_999).await.is_err());
}
