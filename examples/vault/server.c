// An HTTPS server on the loopback address, which a Lua script answers for. All
// of it is plain code. It serves one client at a time.

#include "keys.h"
#include <arpa/inet.h>
#include <err.h>
#include <lauxlib.h>
#include <lualib.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static const uint16_t Algorithms[KeyCount] = {
    [Ed25519] = SSL_SIGN_ED25519, [P256] = SSL_SIGN_ECDSA_SECP256R1_SHA256};
static X509 *Certificates[KeyCount];

static void loadIdentity(KeyKind Kind, const char *Name) {
  char Path[32];
  snprintf(Path, sizeof Path, "%s.key", Name);
  if (!loadKey(Kind, Path))
    errx(1, "cannot read %s as a private %s key, in PKCS #8", Path, Name);
  snprintf(Path, sizeof Path, "%s.crt", Name);
  FILE *File = fopen(Path, "r");
  Certificates[Kind] = File ? PEM_read_X509(File, NULL, NULL, NULL) : NULL;
  if (!Certificates[Kind])
    errx(1, "cannot read %s as a certificate", Path);
  fclose(File);
}

static enum ssl_private_key_result_t
signHandshake(SSL *Connection, uint8_t *Signature, size_t *Written, size_t Room,
              uint16_t Algorithm, const uint8_t *Message, size_t Size) {
  uint8_t Made[MostSignatureBytes];
  *Written =
      sign(Algorithm == SSL_SIGN_ED25519 ? Ed25519 : P256, Made, Message, Size);
  if (!*Written || *Written > Room)
    return ssl_private_key_failure;
  memcpy(Signature, Made, *Written);
  return ssl_private_key_success;
}

/// Takes the first of the client's algorithms that there is a key for.
static int chooseIdentity(SSL *Connection, void *Unused) {
  static const SSL_PRIVATE_KEY_METHOD Signer = {.sign = signHandshake};
  SSL_set_private_key_method(Connection, &Signer);
  const uint16_t *Offered;
  size_t Count = SSL_get0_peer_verify_algorithms(Connection, &Offered);
  for (size_t N = 0; N != Count; ++N)
    for (KeyKind Kind = 0; Kind != KeyCount; ++Kind)
      if (Offered[N] == Algorithms[Kind])
        return SSL_use_certificate(Connection, Certificates[Kind]) &&
               SSL_set_signing_algorithm_prefs(Connection, &Offered[N], 1);
  return 0;
}

static void serve(SSL *Connection, lua_State *Lua) {
  char Request[4096];
  int Size = SSL_accept(Connection) == 1
                 ? SSL_read(Connection, Request, sizeof Request)
                 : 0;
  if (Size <= 0)
    return;
  lua_getglobal(Lua, "answer");
  lua_pushlstring(Lua, Request, Size);
  bool Failed = lua_pcall(Lua, 1, 1, 0);
  size_t Length;
  const char *Reply = luaL_tolstring(Lua, -1, &Length);
  if (Failed)
    warnx("%s", Reply);
  else if (SSL_write(Connection, Reply, (int)Length) > 0)
    SSL_shutdown(Connection);
  lua_settop(Lua, 0);
}

static int listenOnLoopback(const char *Port) {
  char *End;
  unsigned long Number = strtoul(Port, &End, 10);
  if (End == Port || *End || Number > UINT16_MAX)
    errx(2, "'%s' is not a port", Port);
  struct sockaddr_in Address = {.sin_family = AF_INET,
                                .sin_port = htons(Number),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t Size = sizeof Address;
  int Listener = socket(AF_INET, SOCK_STREAM, 0);
  // Each client's socket inherits these. A silent one must not stop the rest.
  setsockopt(Listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  setsockopt(Listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  setsockopt(Listener, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){5, 0},
             sizeof(struct timeval));
  if (bind(Listener, (struct sockaddr *)&Address, Size) ||
      listen(Listener, SOMAXCONN) ||
      getsockname(Listener, (struct sockaddr *)&Address, &Size))
    err(1, "cannot listen on port %s", Port);
  printf("https://127.0.0.1:%d/\n", ntohs(Address.sin_port));
  fflush(stdout);
  return Listener;
}

int main(int Count, char **Arguments) {
  if (Count != 3)
    errx(2, "usage: server PORT SCRIPT, in the folder that has the keys");
  signal(SIGPIPE, SIG_IGN);
  loadIdentity(Ed25519, "ed25519");
  loadIdentity(P256, "p256");

  lua_State *Lua = luaL_newstate();
  luaL_openlibs(Lua);
  if (luaL_dofile(Lua, Arguments[2]))
    errx(1, "%s", lua_tostring(Lua, -1));

  SSL_CTX *Context = SSL_CTX_new(TLS_server_method());
  SSL_CTX_set_cert_cb(Context, chooseIdentity, NULL);
  // The key that seals tickets would be a lasting secret outside the vault.
  SSL_CTX_set_options(Context, SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(Context, SSL_SESS_CACHE_OFF);

  for (int Listener = listenOnLoopback(Arguments[1]);;) {
    int Client = accept(Listener, NULL, NULL);
    if (Client < 0)
      continue;
    SSL *Connection = SSL_new(Context);
    if (Connection && SSL_set_fd(Connection, Client))
      serve(Connection, Lua);
    SSL_free(Connection);
    ERR_clear_error();
    close(Client);
  }
}
