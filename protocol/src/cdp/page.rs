//! The `Page` domain.

use super::Empty;

/// Only a frame may have this URL. In a tab it brings Chrome's error page, with no request.
pub const ERROR_PAGE_URL: &str = "about:srcdoc";

domain! {
    commands {
        "Page.enable": Enable {} => Empty,
        "Page.close": Close {} => Empty,
        "Page.navigate": Navigate { url: String } => Navigation,
        "Page.reload": Reload {} => Empty,
        "Page.stopLoading": StopLoading {} => Empty,
        "Page.setDocumentContent": SetDocumentContent { frame_id: String, html: String } => Empty,
        "Page.getFrameTree": GetFrameTree {} => Frames,
        "Page.getNavigationHistory": GetNavigationHistory {} => NavigationHistory,
        "Page.navigateToHistoryEntry": NavigateToHistoryEntry { entry_id: i64 } => Empty,
        "Page.createIsolatedWorld": CreateIsolatedWorld { frame_id: String, world_name: String } => World,
        "Page.addScriptToEvaluateOnNewDocument": AddScriptToEvaluateOnNewDocument { source: String, world_name: Option<String>, run_immediately: bool } => Script,
        #[derive(serde::Deserialize)] "Page.removeScriptToEvaluateOnNewDocument": RemoveScriptToEvaluateOnNewDocument { identifier: String } => Empty,
        "Page.handleJavaScriptDialog": HandleJavaScriptDialog { accept: bool, prompt_text: Option<String> } => Empty,
        "Page.setInterceptFileChooserDialog": SetInterceptFileChooserDialog { enabled: bool } => Empty,
        "Page.startScreencast": StartScreencast { format: String, quality: u32, max_width: Option<u32>, max_height: Option<u32>, every_nth_frame: Option<u32>, max_frames_in_flight: Option<u32>, send_last_frame: Option<bool> } => Empty,
        "Page.stopScreencast": StopScreencast {} => Empty,
        "Page.getLayoutMetrics": GetLayoutMetrics {} => LayoutMetrics,
        "Page.captureScreenshot": CaptureScreenshot { format: String, quality: Option<u32>, clip: Option<Viewport>, capture_beyond_viewport: Option<bool> } => Captured,
        "Page.printToPDF": PrintToPdf { landscape: bool, print_background: bool } => Captured,
        "Page.screencastFrameAck": ScreencastFrameAck { session_id: i64 } => Empty,
        "Page.setBypassCSP": SetBypassCsp { enabled: bool } => Empty,
        "Page.setLifecycleEventsEnabled": SetLifecycleEventsEnabled { enabled: bool } => Empty,
        "Page.bringToFront": BringToFront {} => Empty,
    }
    events {
        "Page.frameNavigated": FrameNavigated { frame: Frame, r#type: Option<String> },
        "Page.javascriptDialogOpening": JavascriptDialogOpening { r#type: String, message: String, #[serde(default)] url: String, default_prompt: Option<String> },
        "Page.fileChooserOpened": FileChooserOpened { frame_id: String, mode: String, backend_node_id: Option<i64> },
        "Page.javascriptDialogClosed": JavascriptDialogClosed { result: bool },
        "Page.frameRequestedNavigation": FrameRequestedNavigation { frame_id: String, disposition: String, #[serde(default)] url: String },
        "Page.frameStartedNavigating": FrameStartedNavigating { frame_id: String, navigation_type: String },
        "Page.frameStoppedLoading": FrameStoppedLoading { frame_id: String },
        "Page.frameDetached": FrameDetached { frame_id: String, reason: String },
        "Page.navigatedWithinDocument": NavigatedWithinDocument { frame_id: String, url: String },
        "Page.domContentEventFired": DomContentEventFired {},
        #[derive(serde::Serialize)] "Page.downloadWillBegin": DownloadWillBegin { frame_id: String, suggested_filename: String, #[serde(default)] guid: String, #[serde(default)] url: String },
        "Page.windowOpen": WindowOpen {},
        "Page.screencastFrame": ScreencastFrame { data: String, session_id: i64 },
        "Page.loadEventFired": LoadEventFired {},
        #[derive(serde::Serialize)] "Page.frameAttached": FrameAttached { frame_id: String, parent_frame_id: String },
        #[derive(serde::Serialize)] "Page.downloadProgress": DownloadProgress { guid: String, total_bytes: Option<serde_json::Number>, received_bytes: Option<serde_json::Number>, state: String },
    }
    types {
        Navigation { frame_id: String, loader_id: Option<String>, error_text: Option<String>, is_download: Option<bool> },
        Frames { frame_tree: FrameTree },
        FrameTree { frame: Frame, #[serde(default)] child_frames: Vec<FrameTree> },
        Frame { id: String, parent_id: Option<String>, loader_id: String, url: String, url_fragment: Option<String>, unreachable_url: Option<String> },
        NavigationHistory { current_index: i64, entries: Vec<NavigationEntry> },
        NavigationEntry { id: i64, url: String },
        World { execution_context_id: i64 },
        Script { identifier: String },
        LayoutMetrics { css_visual_viewport: VisualViewport },
        VisualViewport { zoom: Option<f64> },
        Viewport { x: f64, y: f64, width: f64, height: f64, scale: f64 },
        Captured { data: String },
    }
}
