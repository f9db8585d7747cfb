<?php
// Installs the site in the working folder. The arguments are the user's name and password.
define('WP_INSTALLING', true);
[, $name, $password] = $argv;

// This takes the place of the function that would send an email.
function wp_new_blog_notification() {}

(new mysqli('localhost', 'root', '', '', 0, getenv('DATABASE_SOCKET')))->query('CREATE DATABASE wordpress');
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
$user = wp_install('Field notes', $name, "$name@example.com", false, '', $password)['user_id'];
update_option('permalink_structure', '');
update_option('show_avatars', 0);
update_user_meta($user, 'wp_persisted_preferences', [
    'core/edit-post' => ['welcomeGuide' => false],
    '_modified' => gmdate('c'),
]);
foreach (['Recipes', 'Travel', 'Archive'] as $category) {
    wp_insert_term($category, 'category');
}
foreach (['Harbour walk', 'Old bridge', 'Market day', 'Night train', 'Spare notes'] as $title) {
    wp_insert_post([
        'post_title' => $title,
        'post_author' => $user,
        'post_status' => 'publish',
        'post_content' => "<!-- wp:paragraph -->\n<p>The ferry leaves at noon sharp every day.</p>\n<!-- /wp:paragraph -->",
    ]);
}
