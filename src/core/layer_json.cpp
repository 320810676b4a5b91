#include "core/json/fields.hpp"
#include "core/result_json.hpp"

namespace lb {

void list_fields(const Fields& fields, Layer& layer) {
  fields.optional("op", layer.op);
  fields.optional("pass", layer.pass);
  fields.optional("dtype", layer.dtype);
  fields.optional("channels_in", layer.channels_in);
  fields.optional("channels_out", layer.channels_out);

  const Fields geometry = fields.written_if(layer.has_kernel_map());
  geometry.optional("kernel", layer.window.kernel);
  geometry.optional("stride", layer.window.stride);
  geometry.optional("padding", layer.window.padding);
  geometry.optional("dilation", layer.window.dilation);
  geometry.unless_blank("extent", layer.window.extent);
  geometry.optional("support", layer.support);

  fields.written_if(layer.groups != 1).optional("groups", layer.groups);
  fields.unless_blank("bias", layer.bias);
  fields.unless_blank("normalized", layer.normalized);
  fields.unless_blank("scale_shift", layer.scale_shift);
  fields.unless_blank("residual", layer.residual);
  Activation activation = activation_of(layer);
  fields.written_if(layer.relu).optional("activation", activation);
  if (fields.is_reading()) layer.relu = activation == Activation::relu;

  const Fields quantised = fields.written_if(layer.weights != Quantisation::none);
  quantised.optional("weights", layer.weights);
  quantised.optional("weight_group", layer.weight_group);

  fields.written_if(layer.op == Op::voxelize).optional("reduce", layer.reduce);
  fields.written_if(layer.op == Op::devoxelize).optional("interpolation", layer.interpolation);
  fields.written_if(layer.op == Op::map).optional("layout", layer.layout);
}

}  // namespace lb
