// The C functions that describe ops and specs, and run no kernel.
#include "api/Handles.h"
#include "engine/OpenExtents.h"
#include "runtime/process/BuildId.h"

using namespace opsmith;

const char *opsmith_version() { return getVersion(); }

opsmith_status opsmith_ops_json(opsmith_text *json) {
  return produce(json, [] { return makeText(describeOpsAsJson()); });
}

opsmith_status opsmith_describe_op(const char *op, opsmith_text *text) {
  return produce(
      text, [&] { return makeText(op ? describeOp(findOp(op)) : listOps()); });
}

const char *opsmith_dtype_name(DLDataType dtype) {
  const DType *known = fromDlpack(dtype);
  // The names are string literals, so a zero follows each.
  return known ? known->name.data() : nullptr;
}

opsmith_status opsmith_spec_parse(const char *json, opsmith_spec **spec) {
  return produce(
      spec, [&] { return new opsmith_spec(parseSpec(nonNull(json, "json"))); });
}

opsmith_status opsmith_spec_parse_each(const char *json,
                                       void (*take)(void *, opsmith_spec *),
                                       void *context) {
  return guard([&] {
    nonNull(take, "take");
    // All are made first, so that a failure hands over none.
    std::vector<std::unique_ptr<opsmith_spec>> handles;
    for (auto &problem : parseProblems(nonNull(json, "json")))
      handles.push_back(std::make_unique<opsmith_spec>(std::move(problem)));
    for (std::unique_ptr<opsmith_spec> &handle : handles)
      take(context, handle.release());
  });
}

opsmith_status opsmith_spec_with_shapes(const opsmith_spec *spec,
                                        const DLTensor *const *inputs,
                                        opsmith_spec **result) {
  return produce(result, [&] {
    const Spec &open = problemOf(spec).getSpec();
    return new opsmith_spec(withShapesOf(open, nonNull(inputs, "inputs")));
  });
}

opsmith_status opsmith_spec_with_schedule(const opsmith_spec *spec,
                                          const char *schedule,
                                          opsmith_spec **result) {
  return produce(result, [&] {
    Spec scheduled = problemOf(spec).getSpec();
    scheduled.setSchedule(nonNull(schedule, "schedule"));
    return new opsmith_spec(std::move(scheduled));
  });
}

opsmith_status opsmith_spec_json(const opsmith_spec *spec, opsmith_text *json) {
  return produce(json,
                 [&] { return makeText(toJson(problemOf(spec).getSpec())); });
}

void opsmith_spec_free(opsmith_spec *spec) { delete spec; }

const char *opsmith_spec_name(const opsmith_spec *spec) {
  return spec->problem->getSpec().name.c_str();
}

const char *opsmith_spec_op(const opsmith_spec *spec) {
  return spec->op.c_str();
}

size_t opsmith_spec_input_count(const opsmith_spec *spec) {
  return spec->inputs.size();
}

size_t opsmith_spec_output_count(const opsmith_spec *spec) {
  return spec->outputs.size();
}

const opsmith_tensor_info *opsmith_spec_input(const opsmith_spec *spec,
                                              size_t position) {
  return spec->inputs.find(position);
}

const opsmith_tensor_info *opsmith_spec_output(const opsmith_spec *spec,
                                               size_t position) {
  return spec->outputs.find(position);
}

opsmith_status opsmith_emit(const opsmith_spec *spec, const char *target,
                            const char *stage, opsmith_pass_observer observer,
                            void *context, opsmith_text *result) {
  if (stage && llvm::is_contained(shippedStages, stage))
    return opsmith_emit_ahead_of_time(&spec, 1, target, stage, observer,
                                      context, result);
  return produce(result, [&] {
    return makeText(problemOf(spec).emit(findEmitTarget(target),
                                         nonNull(stage, "stage"),
                                         observePasses(observer, context)));
  });
}

opsmith_status opsmith_explain(const opsmith_spec *spec, const char *target,
                               opsmith_text *result) {
  return produce(result, [&] {
    return makeText(problemOf(spec).explain(findEmitTarget(target)));
  });
}
