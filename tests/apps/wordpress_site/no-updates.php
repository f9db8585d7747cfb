<?php
// The admin pages would otherwise look for updates, and report that they could not.
foreach (['core', 'plugins', 'themes'] as $kind) {
    remove_action('admin_init', "_maybe_update_$kind");
}
add_filter('should_load_remote_block_patterns', '__return_false');
