#include "transport/aggregation/client.hpp"

#include <poll.h>

#include <algorithm>
#include <map>

#include "base/log.hpp"

namespace tutti::aggregation {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds handshake_timeout(3);
/// The server sends a heartbeat every second to a member that waits for others.
constexpr std::chrono::seconds result_timeout(30);
/// About a round trip on a quiet network.
constexpr std::chrono::microseconds longest_spin(50);

using Formula = std::pair<Operator, Element>;

/// The operator and element type of a kernel. Null for types whose format differs between processors.
const Formula* formula_of(ReduceKernel kernel) {
  static const auto& all = *[] {
    auto* made = new std::map<ReduceKernel, Formula>;
    for (std::size_t index = 0; index < operator_count * element_count; ++index) {
      const auto op = static_cast<Operator>(index / element_count);
      const auto element = static_cast<Element>(index % element_count);
      if (element == Element::long_double || element == Element::complex_long_double ||
          element == Element::long_double_i32)
        continue;
      for (const Simd simd : supported_simd()) made->try_emplace(find_reduce_kernel(op, element, simd), op, element);
    }
    made->erase(nullptr);
    return made;
  }();
  const auto found = all.find(kernel);
  return found != all.end() ? &found->second : nullptr;
}

/// Replaces unprintable bytes, so that text from the network cannot control the terminal.
std::string printable(Bytes bytes) {
  std::string text;
  for (const std::byte byte : bytes.first(std::min(bytes.size(), most_greeting_bytes)))
    text += byte >= std::byte{' '} && byte <= std::byte{'~'} ? static_cast<char>(byte) : '?';
  return text;
}

}  // namespace

bool Client::takes(const Reduction& reduction, bool /*is_native*/) const {
  return formula_of(reduction.kernel) != nullptr;
}

void Client::connect() {
  const Addresses addresses = resolve(endpoint_);
  int fault = 0;
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    socket_ = make_socket(*address);
    tune_socket(socket_.get());
    fault = ::connect(socket_.get(), address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (fault == EINPROGRESS) {
      const Clock::time_point deadline = Clock::now() + handshake_timeout;
      pollfd descriptor{socket_.get(), POLLOUT};
      waiter_.until([&] { return poll(&descriptor, 1, 0) > 0 || Clock::now() > deadline; });
      socklen_t length = sizeof fault;
      fault = ETIMEDOUT;
      if (descriptor.revents != 0) getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &fault, &length);
    }
    if (fault == 0) return;
  }
  throw Error(std::generic_category().message(fault));
}

Frame Client::next_frame(std::size_t most_bytes, std::chrono::seconds timeout) {
  for (;;) {
    if (const std::optional<Frame> frame = input_.take_frame(std::max(most_bytes, most_greeting_bytes))) {
      if (frame->head.kind == Kind::refusal) throw Error(printable(frame->body));
      if (frame->head.kind != Kind::alive || awaited_.empty()) return *frame;
      continue;
    }
    const Clock::time_point start = Clock::now();
    waiter_.until([&] {
      const Clock::duration waited = Clock::now() - start;
      const bool is_late = waited > timeout;
      // A failed send is ignored: what the server sent before the connection was lost can still be read.
      flush(socket_.get(), output_);
      // Blocks in poll, since ranks that only yield would leave a server on the same CPUs no more than its fair share.
      if (waited > longest_spin) {
        pollfd descriptor{socket_.get(), static_cast<short>(output_.bytes().empty() ? POLLIN : POLLIN | POLLOUT)};
        poll(&descriptor, 1, 1);
      }
      const std::optional<Bytes> bytes = read_some(socket_.get());
      if (!bytes) throw Error("it has closed the connection");
      if (bytes->empty() && is_late) throw Error("it has not answered for " + std::to_string(timeout.count()) + " s");
      input_.add(*bytes);
      return !bytes->empty();
    });
  }
}

Welcome Client::handshake(Hello hello) {
  leave();
  connect();
  hello.nonce = Secret::random();
  hello.proof = secret_.prove(hello, next_frame(0, handshake_timeout).as<Digest>(Kind::challenge));
  output_.add({.kind = Kind::hello}, bytes_of(hello));
  const auto welcome = next_frame(0, handshake_timeout).as<Welcome>(Kind::welcome);
  if (!secret_.confirms(welcome, hello.nonce)) throw Error("it does not have the secret");
  if (welcome.piece_bytes < 64 || welcome.piece_bytes > most_piece_bytes || welcome.pieces == 0 ||
      welcome.pieces > most_pieces)
    throw Error("its limits make no sense");
  welcome.ticket != 0 ? void(member_ = static_cast<int>(hello.member)) : leave();
  return welcome;
}

void Client::try_server() try { handshake({}); } catch (const Error& error) {
  throw Error("the aggregation server at " + endpoint_ + " cannot be used: " + error.what());
}

Aggregator::Bid Client::bid(Position position, double busyness) {
  if (is_unreachable_) return {.objects = 1};
  if (position.member != 0 || member_ == 0) return {};
  try {
    const Welcome welcome = handshake({.members = static_cast<std::uint32_t>(position.members), .busyness = busyness});
    return {welcome.ticket, {welcome.piece_bytes, welcome.pieces}, welcome.ticket == 0 ? 1U : 0U};
  } catch (const Error&) {
    is_unreachable_ = true;
    return {.objects = 1};
  }
}

bool Client::join(Position position, std::uint64_t ticket) {
  if (position.member <= 0) return true;
  try {
    return handshake({.ticket = ticket,
                      .members = static_cast<std::uint32_t>(position.members),
                      .member = static_cast<std::uint32_t>(position.member)})
               .ticket != 0;
  } catch (const Error& error) {
    is_unreachable_ = true;
    say("a node cannot use the aggregation server at " + endpoint_ + ": " + error.what() +
        "; its communicator goes on without");
    return false;
  }
}

void Client::leave() {
  socket_ = Descriptor();
  input_ = output_ = {};
  member_ = -1;
  awaited_.clear();
}

void Client::start(const Piece& piece) {
  const auto [op, element] = *formula_of(piece.reduction->kernel);
  const bool wants_result = piece.collective != Collective::reduce || piece.root == member_;
  const auto flags =
      static_cast<std::uint8_t>((piece.is_last ? Head::ends_call : 0) | (wants_result ? 0 : Head::wants_no_result));
  output_.add({.kind = Kind::part, .op = op, .element = element, .flags = flags}, piece.data);
  awaited_.push_back({piece.data.first(wants_result ? piece.data.size() : 0), piece.is_first});
  flush(socket_.get(), output_);
}

bool Client::finish() try {
  const Awaited awaited = awaited_.front();
  const Frame frame = next_frame(awaited.result.size(), result_timeout);
  if (frame.head.kind == Kind::revoked && awaited.is_first) return false;
  if (frame.head.kind != Kind::result || frame.body.size() != awaited.result.size())
    throw Error("a frame is out of place");
  std::ranges::copy(frame.body, awaited.result.begin());
  awaited_.pop_front();
  return true;
} catch (const Error& error) {
  is_unreachable_ = true;
  throw Error("the aggregation server at " + endpoint_ + " has failed in a reduction: " + error.what());
}

}  // namespace tutti::aggregation
