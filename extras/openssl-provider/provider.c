// An OpenSSL 3 provider with one random generator, QEAAS, whose every byte comes from the direct
// path of `qeaas serve`. When the server has none to give, the call fails.

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/core.h>
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/params.h>

#include "direct.h"

#define DEFAULT_SOCKET "/run/qeaas/entropy.sock"
#define STRENGTH 256
#define ENTRY(id, function) \
  { id, (void (*)(void))(function) }

typedef struct {
  const OSSL_CORE_HANDLE* core;
  OSSL_FUNC_core_new_error_fn* new_error;
  OSSL_FUNC_core_vset_error_fn* set_error;
  char* socket_path;
} provider;

static void report(const provider* self, qeaas_result reason, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  self->new_error(self->core);
  self->set_error(self->core, (uint32_t)reason, format, arguments);
  va_end(arguments);
}

// The generator has no state, so all its instances are the provider itself. The parent, which is
// the operating system's seed source, is never used.
static void* rand_new(void* self, void* parent, const OSSL_DISPATCH* parent_calls) { return self; }

static void rand_free(void* self) {}

static int rand_instantiate(void* self, unsigned int strength, int prediction_resistance,
                            const unsigned char* personal, size_t personal_length,
                            const OSSL_PARAM params[]) {
  return strength <= STRENGTH;
}

static int rand_nothing_to_do(void* self) { return 1; }

static int rand_generate(void* context, unsigned char* out, size_t length, unsigned int strength,
                         int prediction_resistance, const unsigned char* additional,
                         size_t additional_length) {
  const provider* self = context;
  if (strength > STRENGTH) return 0;
  const qeaas_result result = qeaas_read_direct(self->socket_path, out, length);
  if (result == QEAAS_NO_SERVER) {
    report(self, result, "%s: %s", self->socket_path, strerror(errno));
  } else if (result != QEAAS_OK) {
    report(self, result, "%s", self->socket_path);
  }
  return result == QEAAS_OK;
}

static const OSSL_PARAM* rand_gettable(void* self, void* provider_context) {
  static const OSSL_PARAM gettable[] = {
      OSSL_PARAM_int(OSSL_RAND_PARAM_STATE, NULL),
      OSSL_PARAM_uint(OSSL_RAND_PARAM_STRENGTH, NULL),
      OSSL_PARAM_size_t(OSSL_RAND_PARAM_MAX_REQUEST, NULL),
      OSSL_PARAM_END,
  };
  return gettable;
}

static int answer_number(OSSL_PARAM params[], const char* name, int value) {
  OSSL_PARAM* param = OSSL_PARAM_locate(params, name);
  return param == NULL || OSSL_PARAM_set_int(param, value);
}

static int answer_text(OSSL_PARAM params[], const char* name, const char* value) {
  OSSL_PARAM* param = OSSL_PARAM_locate(params, name);
  return param == NULL || OSSL_PARAM_set_utf8_ptr(param, value);
}

static int rand_get_params(void* self, OSSL_PARAM params[]) {
  return answer_number(params, OSSL_RAND_PARAM_STATE, EVP_RAND_STATE_READY) &&
         answer_number(params, OSSL_RAND_PARAM_STRENGTH, STRENGTH) &&
         answer_number(params, OSSL_RAND_PARAM_MAX_REQUEST, QEAAS_MAX_REQUEST);
}

static const OSSL_DISPATCH kRandFunctions[] = {
    ENTRY(OSSL_FUNC_RAND_NEWCTX, rand_new),
    ENTRY(OSSL_FUNC_RAND_FREECTX, rand_free),
    ENTRY(OSSL_FUNC_RAND_INSTANTIATE, rand_instantiate),
    ENTRY(OSSL_FUNC_RAND_UNINSTANTIATE, rand_nothing_to_do),
    ENTRY(OSSL_FUNC_RAND_GENERATE, rand_generate),
    ENTRY(OSSL_FUNC_RAND_ENABLE_LOCKING, rand_nothing_to_do),
    ENTRY(OSSL_FUNC_RAND_GETTABLE_CTX_PARAMS, rand_gettable),
    ENTRY(OSSL_FUNC_RAND_GET_CTX_PARAMS, rand_get_params),
    {0, NULL},
};

static const OSSL_ALGORITHM* provider_query(void* self, int operation, int* no_cache) {
  static const OSSL_ALGORITHM generators[] = {
      {"QEAAS", "provider=qeaas", kRandFunctions, "The direct path of qeaas serve"},
      {NULL, NULL, NULL, NULL},
  };
  *no_cache = 0;
  return operation == OSSL_OP_RAND ? generators : NULL;
}

static const OSSL_ITEM* provider_reasons(void* self) {
  static const OSSL_ITEM reasons[] = {
      {QEAAS_NO_SERVER, "cannot reach qeaas serve --local-socket"},
      {QEAAS_UNAVAILABLE, "qeaas serve has no healthy hardware source"},
      {QEAAS_BAD_REPLY, "qeaas serve gave no complete reply"},
      {0, NULL},
  };
  return reasons;
}

static int provider_get_params(void* self, OSSL_PARAM params[]) {
  return answer_text(params, OSSL_PROV_PARAM_NAME, "QEntropy direct path") &&
         answer_text(params, OSSL_PROV_PARAM_VERSION, "1.1.0") &&
         answer_number(params, OSSL_PROV_PARAM_STATUS, 1);
}

static void provider_teardown(void* context) {
  provider* self = context;
  free(self->socket_path);
  free(self);
}

static const OSSL_DISPATCH kProviderFunctions[] = {
    ENTRY(OSSL_FUNC_PROVIDER_QUERY_OPERATION, provider_query),
    ENTRY(OSSL_FUNC_PROVIDER_GET_REASON_STRINGS, provider_reasons),
    ENTRY(OSSL_FUNC_PROVIDER_GET_PARAMS, provider_get_params),
    ENTRY(OSSL_FUNC_PROVIDER_TEARDOWN, provider_teardown),
    {0, NULL},
};

__attribute__((visibility("default"))) int OSSL_provider_init(const OSSL_CORE_HANDLE* core,
                                                              const OSSL_DISPATCH* in,
                                                              const OSSL_DISPATCH** out,
                                                              void** context) {
  provider found = {.core = core};
  OSSL_FUNC_core_get_params_fn* get_settings = NULL;
  for (; in->function_id != 0; in++) {
    if (in->function_id == OSSL_FUNC_CORE_GET_PARAMS) get_settings = OSSL_FUNC_core_get_params(in);
    if (in->function_id == OSSL_FUNC_CORE_NEW_ERROR) found.new_error = OSSL_FUNC_core_new_error(in);
    if (in->function_id == OSSL_FUNC_CORE_VSET_ERROR) {
      found.set_error = OSSL_FUNC_core_vset_error(in);
    }
  }
  if (get_settings == NULL || found.new_error == NULL || found.set_error == NULL) return 0;

  char* path = DEFAULT_SOCKET;
  OSSL_PARAM settings[] = {OSSL_PARAM_utf8_ptr("socket", &path, 0), OSSL_PARAM_END};
  if (!get_settings(core, settings)) return 0;

  provider* self = malloc(sizeof *self);
  if (self == NULL) return 0;
  *self = found;
  self->socket_path = strdup(path);
  if (self->socket_path == NULL) {
    free(self);
    return 0;
  }
  *context = self;
  *out = kProviderFunctions;
  return 1;
}
