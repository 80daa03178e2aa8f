/* Attention between the application's own OpenCL work: on its queue, in its buffers, and ordered
 * against another of its queues by events alone. */
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <clattn/clattn.hpp>
#include <clattn/clattn_cl.h>
#include <iostream>

static clattn::Array adopt(const clattn::Context &context, const cl::Buffer &memory) {
    clattn_buffer *buffer = nullptr;
    clattn::check(clattn_cl_buffer_create(context.get(), memory(), &buffer));
    return {context, buffer, {1, 1, 3, 2}, CLATTN_F32};
}

int main() try {
    std::array<float, 6> x{1, 0, 0, 1, 1, 1}, y{};
    const cl::Context own(CL_DEVICE_TYPE_DEFAULT);
    const cl::CommandQueue compute(own), transfers(own);
    const cl::Buffer input(own, CL_MEM_READ_ONLY, sizeof x),
        output(own, CL_MEM_READ_WRITE, sizeof y);

    const clattn::Context context({}, [&](const clattn_context_desc *desc, clattn_context **made) {
        return clattn_cl_context_create(compute(), desc, made);
    });
    const clattn::Array in = adopt(context, input), out = adopt(context, output);
    clattn::AttentionDesc desc;
    desc.query_count = 3;
    desc.key_dim = 2;
    desc.mask.window(1, 0);
    clattn::Plan plan(context, desc);

    cl::Event written;
    std::vector<cl::Event> attended(1);
    transfers.enqueueWriteBuffer(input, CL_FALSE, 0, sizeof x, x.data(), nullptr, &written);
    transfers.flush();
    clattn::check(clattn_cl_wait_for(context.get(), 1, &written()));
    plan.run({in, in, in, out});
    clattn::check(clattn_cl_record(context.get(), &attended[0]()));
    transfers.enqueueReadBuffer(output, CL_TRUE, 0, sizeof y, y.data(), &attended);
    std::cout << y[4] << ' ' << y[5] << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
