#include <clattn/clattn.hpp>
#include <iostream>

int main() try {
    const clattn::Context context;
    const clattn::Shape shape{1, 1, 3, 2}; // batch, heads, frames, channels
    std::vector<float> x{1, 0, 0, 1, 1, 1}, y(x.size());
    clattn::attend(context, {x, shape}, {x, shape}, {x, shape}, {y, shape},
                   clattn::Mask().window(1, 0));
    std::cout << y[4] << ' ' << y[5] << '\n';
} catch (const clattn::Error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
