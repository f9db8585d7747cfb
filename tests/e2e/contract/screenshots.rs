//! Screenshots and printing.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

fn size(capture: &Value) -> (u32, u32) {
    let bytes = BASE64_STANDARD.decode(capture["data"].as_str().unwrap()).unwrap();
    let reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    reader.info().size()
}

#[tokio::test]
async fn pictures_show_the_viewport_the_page_or_an_element() {
    let rig = Rig::start().await;
    let frame = rig.site.page_on(
        "b.test",
        "<div id=far style='margin:20px;width:60px;height:30px;background:#00f'></div>",
    );
    let agent = Agent::on(&rig, &format!("<button style='margin:40px'>Press</button><div style='height:3000px;border-bottom:6px solid #0f0'></div><iframe src={frame}></iframe>")).await;
    let shoot = async |options| agent.call("screenshot", options).await;
    let (plain, marked) = (shoot(json!({})).await, shoot(json!({ "annotate": true })).await);
    let button = agent.reference("button", "Press").await;
    assert!(
        marked["caption"].as_str().unwrap().contains(&format!("\"Press\" [ref={button}]")),
        "{}",
        marked["caption"]
    );
    assert_eq!(png_pixel(marked["data"].as_str().unwrap(), 39, 50), [0xe6, 0x00, 0x7a]);
    assert_eq!(shoot(json!({})).await["data"], plain["data"]);
    let whole = shoot(json!({ "fullPage": true })).await;
    assert!(size(&whole).1 > 3000 && size(&plain).1 < 2000);
    assert!(
        whole["warnings"][0].as_str().unwrap().contains("may be blank"),
        "{}",
        whole["warnings"]
    );

    let small = shoot(json!({ "maxSide": 400 })).await;
    let scale = small["view"]["scale"].as_f64().unwrap();
    assert!(size(&small).0 == 400 && scale < 0.5, "{}", small["view"]);
    let part = |part| json!({ "fullPage": true, "maxSide": 2000, "part": part });
    let (first, last) = (shoot(part(1)).await, shoot(part(2)).await);
    assert_eq!((size(&first).1, &first["view"]["parts"]), (2000, &json!(2)));
    let frame = agent.evaluate("document.querySelector('iframe').getBoundingClientRect().y").await;
    let y = frame.as_f64().unwrap() - last["view"]["area"]["y"].as_f64().unwrap() - 3.0;
    assert_eq!(png_pixel(last["data"].as_str().unwrap(), 60, y as _), [0, 255, 0]);
    let beyond = agent.request("screenshot", part(3)).await;
    assert_fails(beyond, ErrorKind::InvalidParams, "part must be from 1 to 2");
    let light = shoot(json!({ "fullPage": true, "maxBytes": 10_000 })).await;
    assert!(light["format"] == "jpeg" && light["bytes"].as_u64().unwrap() <= 10_000);

    let tab = tab_ids(&agent.client).await[0];
    for (zoom, scale, expected) in
        [(1, Some("device"), (60, 30)), (2, Some("device"), (120, 60)), (2, None, (60, 30))]
    {
        if !zoom_to(&rig, tab, zoom.into()).await {
            continue;
        }
        until("the zoom applies", async || agent.evaluate("devicePixelRatio").await == zoom).await;
        let element = shoot(json!({ "selector": "#far", "scale": scale })).await;
        assert_eq!(size(&element), expected);
        assert_eq!(
            [(2, 2), (57, 27)].map(|(x, y)| png_pixel(element["data"].as_str().unwrap(), x, y)),
            [[0, 0, 255]; 2]
        );
    }
    let width = agent.evaluate("Math.round(visualViewport.width)").await.as_u64().unwrap();
    assert!(u64::from(size(&shoot(json!({})).await).0).abs_diff(width) <= 20);
    let (photo, paper) = (rig.home.path("a.jpg"), rig.home.path("a.pdf"));
    shoot(json!({ "path": photo })).await;
    agent.call("pdf", json!({ "path": paper })).await;
    assert!(
        std::fs::read(photo).unwrap().starts_with(&[0xff, 0xd8])
            && std::fs::read(paper).unwrap().starts_with(b"%PDF")
    );
    assert_fails(
        agent.request("screenshot", json!({ "path": rig.home.path("no/a.png") })).await,
        ErrorKind::File,
        "Cannot write",
    );
    rig.assert_user_was_left_alone().await;
}
