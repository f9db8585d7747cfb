// Stands in for a browser's program. It tells the test how it was started, and lives as long as
// that connection. The test runs Linux Chromium in its place meanwhile.
#include <winsock2.h>

#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const char *port = getenv("BROWSER_PORT");
  WSADATA winsock;
  if (!port || WSAStartup(MAKEWORD(2, 2), &winsock)) return 1;
  struct sockaddr_in test = {.sin_family = AF_INET, .sin_port = htons(atoi(port))};
  test.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  SOCKET link = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(link, (struct sockaddr *)&test, sizeof test)) return 1;

  char text[8192];
  snprintf(text, sizeof text, "%s\t%s\t%s\n", GetCommandLineA(), getenv("TABWIRE_HOME"),
           getenv("TABWIRE_SOCKET_DIR"));
  send(link, text, strlen(text), 0);
  recv(link, text, 1, 0);
  return 0;
}
