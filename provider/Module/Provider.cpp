// provider-base(7): what OpenSSL calls when it loads the module.

#include "Entry.h"
#include "Errors.h"
#include "Secret.h"
#include <openssl/core_names.h>
#include <openssl/params.h>

namespace fenceline::provider {
namespace {

const OSSL_ALGORITHM *listAlgorithms(void *, int Operation, int *MayChange) {
  *MayChange = false;
  switch (Operation) {
  case OSSL_OP_ASYM_CIPHER:
    return Ciphers;
  case OSSL_OP_DECODER:
    return Decoders;
  case OSSL_OP_KEYMGMT:
    return KeyManagers;
  case OSSL_OP_SIGNATURE:
    return Signatures;
  case OSSL_OP_STORE:
    return Stores;
  default:
    return nullptr;
  }
}

const OSSL_PARAM *listFacts(void *) {
  static const OSSL_PARAM Facts[] = {
      OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_NAME, nullptr, 0),
      OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_VERSION, nullptr, 0),
      OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_BUILDINFO, nullptr, 0),
      OSSL_PARAM_int(OSSL_PROV_PARAM_STATUS, nullptr), OSSL_PARAM_END};
  return Facts;
}

int getFacts(void *, OSSL_PARAM *Asked) {
  auto Answer = [Asked](const char *Name, const char *Text) {
    OSSL_PARAM *P = OSSL_PARAM_locate(Asked, Name);
    return !P || OSSL_PARAM_set_utf8_ptr(P, Text);
  };
  OSSL_PARAM *Status = OSSL_PARAM_locate(Asked, OSSL_PROV_PARAM_STATUS);
  return Answer(OSSL_PROV_PARAM_NAME, "Fenceline vault") &&
         Answer(OSSL_PROV_PARAM_VERSION, FENCELINE_VERSION) &&
         Answer(OSSL_PROV_PARAM_BUILDINFO, FENCELINE_VERSION) &&
         (!Status || OSSL_PARAM_set_int(Status, true));
}

bool configure(Provider &P, OSSL_FUNC_core_get_params_fn *GetSettings) {
  char *Text = nullptr;
  OSSL_PARAM Asked[] = {OSSL_PARAM_construct_utf8_ptr("vault_mib", &Text, 0),
                        {}};
  if (!GetSettings(P.Handle, Asked))
    return false;
  if (!setVaultSize(Text))
    P.BadVaultSize = Text;
  return true;
}

const OSSL_DISPATCH Functions[] = {
    ENTRY(PROVIDER_TEARDOWN, provider_teardown, destroy<Provider>),
    ENTRY(PROVIDER_QUERY_OPERATION, provider_query_operation, listAlgorithms),
    ENTRY(PROVIDER_GETTABLE_PARAMS, provider_gettable_params, listFacts),
    ENTRY(PROVIDER_GET_PARAMS, provider_get_params, getFacts),
    ENTRY(PROVIDER_GET_REASON_STRINGS, provider_get_reason_strings,
          listReasons),
    {}};

} // namespace

extern "C" __attribute__((visibility("default"))) int
OSSL_provider_init(const OSSL_CORE_HANDLE *Handle, const OSSL_DISPATCH *Core,
                   const OSSL_DISPATCH **Offered, void **Context) {
  std::unique_ptr<Provider> P(new Provider{});
  if (!P)
    return false;
  P->Handle = Handle;
  OSSL_FUNC_core_get_params_fn *GetSettings = nullptr;
  for (const OSSL_DISPATCH *Row = Core; Row->function_id; ++Row)
    if (Row->function_id == OSSL_FUNC_CORE_NEW_ERROR)
      P->NewError = OSSL_FUNC_core_new_error(Row);
    else if (Row->function_id == OSSL_FUNC_CORE_VSET_ERROR)
      P->SetError = OSSL_FUNC_core_vset_error(Row);
    else if (Row->function_id == OSSL_FUNC_CORE_GET_PARAMS)
      GetSettings = OSSL_FUNC_core_get_params(Row);
  P->Public.reset(OSSL_LIB_CTX_new_from_dispatch(Handle, Core));
  if (!P->NewError || !P->SetError || !GetSettings || !P->Public ||
      !configure(*P, GetSettings))
    return false;
  *Offered = Functions;
  *Context = P.release();
  return true;
}

} // namespace fenceline::provider
