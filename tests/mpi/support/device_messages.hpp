#pragma once

#include "mpi/support/post.hpp"

namespace tutti::mpi_test {

using gpu_test::cuda;
using gpu_test::Where;

/// One message's buffer.
struct Letter {
  Letter(int elements, MPI_Datatype of, Where where = Where::device)
      : count(elements), type(of), buffer({{0, elements, of}}, {.where = where}, filler) {}

  void* data() const { return buffer.address(); }
  std::size_t bytes() const { return count * bytes_in(type); }
  void write(const Bytes& bytes) { buffer.write(buffer.blocks()[0], bytes); }

  /// It holds these bytes, and nothing was written behind or between them.
  void expect(Bytes expected) {
    expected.resize(bytes(), filler);
    EXPECT_EQ(difference(buffer.read(buffer.blocks()[0]), expected), "") << name_of_type(type);
    EXPECT_EQ(buffer.find_stray_write(), "");
    write(expected);
  }

  static constexpr unsigned char filler = 0x5a;
  int count;
  MPI_Datatype type;
  Buffer buffer;
};

class DeviceMessages : public PairTest {
 protected:
  static void wait(MPI_Request& request, MPI_Status* status = MPI_STATUS_IGNORE) {
    EXPECT_EQ(MPI_Wait(&request, status), MPI_SUCCESS);
  }

  MPI_Request start_sending(const Letter& letter, int tag = 0) const {
    MPI_Request request = MPI_REQUEST_NULL;
    EXPECT_EQ(MPI_Isend(letter.data(), letter.count, letter.type, peer, tag, comm, &request), MPI_SUCCESS);
    return request;
  }

  MPI_Request start_receiving(const Letter& letter, int tag = 0) const {
    MPI_Request request = MPI_REQUEST_NULL;
    EXPECT_EQ(MPI_Irecv(letter.data(), letter.count, letter.type, peer, tag, comm, &request), MPI_SUCCESS);
    return request;
  }

  /// From rank 0, which is blocked inside the host until the message has arrived.
  void hand_over(Letter& letter, const Bytes& message) const {
    if (me == 0) letter.write(message);
    MPI_Request request = me == 0 ? start_sending(letter) : start_receiving(letter);
    if (me == 1) wait(request);
    meet();
    wait(request);
    letter.expect(message);
  }

  TypePool pool;
  MPI_Datatype rows = named("rows", pool.make(MPI_Type_vector, 4, 16, 40, MPI_INT));
};

}  // namespace tutti::mpi_test
