// The one handler that XLA calls. It finds the kernel by name, and turns exceptions into errors.
#include "xla/ffi/api/ffi.h"

#include <map>
#include <string_view>

#include "call.h"

namespace jaxcog {
namespace {

namespace ffi = xla::ffi;

std::map<std::string_view, void (*)(Call&)>& kernels() {
  static std::map<std::string_view, void (*)(Call&)> by_name;
  return by_name;
}

Buffer describe(const ffi::AnyBuffer& buffer) {
  const ffi::DataType given = buffer.element_type();
  const Type type = given == ffi::F32    ? Type::kFloat
                    : given == ffi::S32  ? Type::kInt
                    : given == ffi::PRED ? Type::kBool
                                         : Type::kOther;
  return {buffer.untyped_data(), type, buffer.dimensions().begin(), buffer.dimensions().size()};
}

ffi::Error run(ffi::RemainingArgs inputs, ffi::RemainingRets outputs, std::string_view name) {
  try {
    Call call;
    call.inputs.reserve(inputs.size());
    call.outputs.reserve(outputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      call.inputs.push_back(describe(inputs.get<ffi::AnyBuffer>(i).value()));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      call.outputs.push_back(describe(*outputs.get<ffi::AnyBuffer>(i).value()));
    }
    const auto found = kernels().find(name);
    require(found != kernels().end(), "there is no such kernel");
    found->second(call);
    require(!call.inputs_left() && !call.has_output(), "it was given too many arrays");
    return ffi::Error::Success();
  } catch (const std::exception& error) {
    return ffi::Error::InvalidArgument("jaxcog's kernel " + std::string(name) + ": " +
                                       error.what());
  }
}

}  // namespace

Kernel::Kernel(const char* name, void (*function)(Call&)) { kernels()[name] = function; }

}  // namespace jaxcog

extern "C" __attribute__((visibility("default"))) XLA_FFI_Error* jaxcog_handler(
    XLA_FFI_CallFrame* frame) {
  static const auto* handler = xla::ffi::Ffi::Bind()
                                   .RemainingArgs()
                                   .RemainingRets()
                                   .Attr<std::string_view>("kernel")
                                   .To(jaxcog::run)
                                   .release();
  return handler->Call(frame);
}
