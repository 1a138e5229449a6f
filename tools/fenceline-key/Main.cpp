// Prints the reference to a key's file. It first has the provider load the key,
// so that a key which a server could not use is refused now.

#include "Reference.h"
#include <filesystem>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/provider.h>
#include <openssl/store.h>
#include <string>

using namespace fenceline::provider;
namespace fs = std::filesystem;

static constexpr char Help[] = R"(usage: fenceline-key refer KEY

Prints a reference to a private key's file, for Fenceline's OpenSSL provider.
Name the reference wherever the key's file was named, and start the program with
OPENSSL_CONF set to share/fenceline/openssl.cnf:

  fenceline-key refer key.pem > key.ref

The reference holds the file's absolute path, and no secret. The key stays where
it is. It may be RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519, in PEM or DER,
and not encrypted. The other forms of the command are:

  fenceline-key --help
  fenceline-key --version
)";

static int fail(const std::string &Message, int Status = 1) {
  fprintf(stderr, "fenceline-key: error: %s\n", Message.c_str());
  return Status;
}

/// The first error is the cause.
static std::string explain() {
  const char *Detail = "";
  const char *Reason = ERR_reason_error_string(
      ERR_get_error_all(nullptr, nullptr, nullptr, &Detail, nullptr));
  return std::string(Reason ? Reason : "OpenSSL failed") +
         (*Detail ? ": " : "") + Detail;
}

static bool canLoad(const std::string &URI) {
  std::error_code Error;
  fs::path Module =
      fs::read_symlink("/proc/self/exe", Error).parent_path().parent_path() /
      "lib/ossl-modules/fenceline.so";
  OSSL_LIB_CTX *Library = OSSL_LIB_CTX_new();
  OSSL_PROVIDER *Provider = OSSL_PROVIDER_load(Library, Module.c_str());
  OSSL_STORE_CTX *Store =
      Provider ? OSSL_STORE_open_ex(URI.c_str(), Library, nullptr, nullptr,
                                    nullptr, nullptr, nullptr, nullptr)
               : nullptr;
  OSSL_STORE_INFO *Key = Store ? OSSL_STORE_load(Store) : nullptr;
  bool IsLoaded = Key;
  if (!IsLoaded)
    fail(explain());
  OSSL_STORE_INFO_free(Key);
  OSSL_STORE_close(Store);
  if (Provider)
    OSSL_PROVIDER_unload(Provider);
  OSSL_LIB_CTX_free(Library);
  return IsLoaded;
}

static int refer(const char *Name) {
  // Links are kept: a tool that renews keys moves them.
  std::error_code Error;
  std::string Path = fs::absolute(Name, Error);
  if (Error)
    return fail("'" + std::string(Name) + "': " + Error.message());
  for (const char *Own : {"/dev/stdin", "/dev/fd/", "/proc/self/"})
    if (Path.rfind(Own, 0) == 0)
      return fail("'" + Path +
                  "' is another file in each process; give the key's own path");
  std::string URI = Scheme + Path;
  if (!canLoad(URI))
    return 1;
  if (Path.find_first_of("\r\n") == std::string::npos)
    printf("# Stands for %s\n", Path.c_str());
  if (!PEM_write(stdout, ReferenceLabel, "",
                 reinterpret_cast<const uint8_t *>(URI.data()), URI.size()) ||
      fflush(stdout))
    return fail("cannot write the reference");
  return 0;
}

int main(int Count, char **Arguments) {
  std::string_view Last = Arguments[Count - 1];
  if (Last == "--help" || Last == "-h")
    return fputs(Help, stdout) < 0;
  if (Last == "--version")
    return puts("fenceline-key " FENCELINE_VERSION) < 0;
  if (Count != 3 || std::string_view(Arguments[1]) != "refer")
    return fail("expected 'refer KEY'; see --help", 2);
  return refer(Arguments[2]);
}
