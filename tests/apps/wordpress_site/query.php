<?php
// Prints the rows of the query in the first argument, as JSON.
$database = new mysqli('localhost', 'root', '', 'wordpress', 0, getenv('DATABASE_SOCKET'));
$database->set_charset('utf8mb4');
echo json_encode($database->execute_query($argv[1], array_slice($argv, 2))->fetch_all());
