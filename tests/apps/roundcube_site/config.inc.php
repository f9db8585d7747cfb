<?php
$data = getenv('HOME');
$config = [
    'db_dsnw' => "sqlite:///$data/roundcube.db?mode=0600",
    'imap_host' => '127.0.0.1:' . getenv('IMAP_PORT'),
    'smtp_host' => '127.0.0.1:' . getenv('SMTP_PORT'),
    'smtp_user' => '',
    'mail_domain' => 'example.com',
    'des_key' => 'only-for-tests-0123456789',
    'log_dir' => $data,
    'temp_dir' => $data,
    'create_default_folders' => true,
    'enable_spellcheck' => false,
    'plugins' => [],
];
