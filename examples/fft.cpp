// A three-dimensional Fourier transform and its inverse, again and again. Each rank has a slab of the cube, transforms
// the two axes that it has whole, and gets the third by a transposition with Alltoall.
//
// This is plain MPI, and knows nothing of Tutti.
#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "example.hpp"

namespace {

using Complex = std::complex<double>;

class Slab {
 public:
  Slab(example::Job& job, std::size_t side)
      : job_(job), side_(side), planes_(side / job.ranks), values_(planes_ * side * side), out_(values_), in_(values_) {
    for (std::size_t i = 0; i < side / 2; ++i) roots_.push_back(std::polar(1.0, -2 * std::numbers::pi * i / side));
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = initial(i);
  }

  /// Afterwards y and z have changed places.
  void transform() {
    for (std::size_t row = 0; row < planes_ * side_; ++row) transform_lines(&values_[row * side_], 1);
    transform_columns();
    transpose();
    transform_columns();
  }

  /// The inverse is the transform of the conjugate, conjugated and scaled.
  void invert() {
    for (Complex& value : values_) value = std::conj(value);
    transform();
    for (Complex& value : values_) value = std::conj(value) / static_cast<double>(side_ * side_ * side_);
  }

  /// Also checks that it has come back to where it began.
  double sum() const {
    double sum = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (std::abs(values_[i] - initial(i)) > 1e-6) MPI_Abort(MPI_COMM_WORLD, 1);
      sum += values_[i].real();
    }
    return sum;
  }

 private:
  Complex initial(std::size_t index) const {
    return 1 + std::sin(0.1 * static_cast<double>(job_.rank * values_.size() + index));
  }

  void transform_columns() {
    for (std::size_t plane = 0; plane < planes_; ++plane) transform_lines(&values_[plane * side_ * side_], side_);
  }

  /// Transforms `width` lines that lie side by side, by radix-2 butterflies.
  void transform_lines(Complex* data, std::size_t width) const {
    for (std::size_t i = 1, reversed = 0; i < side_; ++i) {
      for (std::size_t bit = side_ / 2; ((reversed ^= bit) & bit) == 0;) bit /= 2;
      if (i < reversed) std::swap_ranges(data + i * width, data + (i + 1) * width, data + reversed * width);
    }
    for (std::size_t half = 1; half < side_; half *= 2) {
      for (std::size_t start = 0; start < side_; start += 2 * half) {
        for (std::size_t i = 0; i < half; ++i) {
          const Complex root = roots_[i * (side_ / 2 / half)];
          Complex* low = data + (start + i) * width;
          for (Complex *high = low + half * width, *end = low + width; low < end; ++low, ++high) {
            const Complex turned(high->real() * root.real() - high->imag() * root.imag(),
                                 high->real() * root.imag() + high->imag() * root.real());
            *high = *low - turned;
            *low += turned;
          }
        }
      }
    }
  }

  void transpose() {
    for (std::size_t z = 0; z < planes_; ++z) {
      for (std::size_t y = 0; y < side_; ++y)
        std::copy_n(&values_[(z * side_ + y) * side_], side_, &out_[(y * planes_ + z) * side_]);
    }
    const int count = static_cast<int>(2 * planes_ * planes_ * side_);
    job_.communicate(
        [&] { MPI_Alltoall(out_.data(), count, MPI_DOUBLE, in_.data(), count, MPI_DOUBLE, MPI_COMM_WORLD); });
    const Complex* row = in_.data();
    for (std::size_t first_z = 0; first_z < side_; first_z += planes_) {
      for (std::size_t y = 0; y < planes_; ++y, row += planes_ * side_)
        std::copy_n(row, planes_ * side_, &values_[(y * side_ + first_z) * side_]);
    }
  }

  example::Job& job_;
  std::size_t side_;
  std::size_t planes_;
  std::vector<Complex> values_;
  std::vector<Complex> out_;
  std::vector<Complex> in_;
  std::vector<Complex> roots_;
};

}  // namespace

int main(int argc, char** argv) {
  example::Job job(argc, argv, "fft [SIDE [ROUNDS]]");
  const auto side = static_cast<std::size_t>(job.number(0, 32, 2, 512));
  const int rounds = static_cast<int>(job.number(1, 500, 1, 1e9));
  job.require(std::has_single_bit(side) && side % job.ranks == 0,
              "the side must be a power of two, and a multiple of the number of ranks");
  Slab slab(job, side);

  job.start_clock();
  for (int round = 0; round < rounds; ++round) {
    slab.transform();
    slab.invert();
  }
  job.report(slab.sum());
}
