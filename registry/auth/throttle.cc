#include "registry/auth/throttle.h"

#include <fmt/core.h>

#include <algorithm>

namespace knacos::auth {
namespace {

std::string LoginKey(const LoginThrottle::Attempt& attempt) {
  return fmt::format("{}\n{}", attempt.address, attempt.user);
}

}  // namespace

LoginThrottle::Verdict LoginThrottle::Admit(const Attempt& attempt, MonoTime now) {
  const std::string key = LoginKey(attempt);
  Login* login = logins_.Find(key);
  if (login != nullptr) {
    if (const auto known = std::ranges::find(login->guesses, attempt.guess, &Guess::digest);
        known != login->guesses.end()) {
      if (known->refusals == 0) return Verdict::kCheck;
      if (known->refusals == kGuessesAtOnce) return Verdict::kThrottled;
      ++known->refusals;
      return Verdict::kWrong;
    }
    if (login->paid_until + kGuessEvery > now + kGuessesAtOnce * kGuessEvery) return Verdict::kThrottled;
  }

  const bool is_stranger = login == nullptr || !login->has_succeeded;
  if (is_stranger) {
    const MonoTime* paid = addresses_.Find(attempt.address);
    const MonoTime paid_until = std::max(paid == nullptr ? now : *paid, now) + kAddressGuessEvery;
    if (paid_until > now + kAddressGuessesAtOnce * kAddressGuessEvery) return Verdict::kThrottled;
    addresses_.Insert(attempt.address, paid_until);
  }
  // Made only now, so that a throttled address cannot push out what is known of it with made-up names.
  if (login == nullptr) login = &logins_.Insert(key, {});
  login->paid_until = std::max(login->paid_until, now) + kGuessEvery;
  if (std::ssize(login->guesses) == kGuessesAtOnce) login->guesses.erase(login->guesses.begin());
  login->guesses.push_back({.digest = std::string(attempt.guess), .charged_to_address = is_stranger});
  return Verdict::kCheck;
}

void LoginThrottle::Settle(const Attempt& attempt, bool right) {
  Login* login = logins_.Find(LoginKey(attempt));
  if (login == nullptr) return;
  const auto guess = std::ranges::find(login->guesses, attempt.guess, &Guess::digest);
  if (guess == login->guesses.end()) return;
  if (!right) {
    guess->refusals = std::max(guess->refusals, 1);
    return;
  }
  if (MonoTime* paid = addresses_.Find(attempt.address); paid != nullptr && guess->charged_to_address) {
    *paid -= kAddressGuessEvery;
  }
  login->paid_until -= kGuessEvery;
  login->has_succeeded = true;
  // Were it kept, it would pass while other guesses are throttled, which would tell right from wrong at no cost.
  login->guesses.erase(guess);
}

}  // namespace knacos::auth
