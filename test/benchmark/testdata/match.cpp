// match NOW SECONDS SLOTS JOBS: matches every job against every slot with libclassad, as HTCondor's daemons do, for
// about that long. The files have one ad a line. It prints each pair's answer, and then the nanoseconds for one match.
#include <chrono>
#include <classad/classad_distribution.h>
#include <fstream>
#include <iostream>

// From libcondor_utils, which has no headers in its package.
void ClassAdReconfig();
bool IsAMatch(classad::ClassAd *, classad::ClassAd *);

// Slots retire by the clock, so both sides match at the time of the recording.
static time_t recorded;
extern "C" time_t time(time_t *out) noexcept { return out ? *out = recorded : recorded; }

static std::vector<classad::ClassAd *> read(const char *path) {
	std::vector<classad::ClassAd *> ads;
	std::ifstream file(path);
	for (std::string line; std::getline(file, line);) {
		ads.push_back(classad::ClassAdParser().ParseClassAd(line));
		if (!ads.back()) {
			std::cerr << path << ":" << ads.size() << ": not an ad\n";
			exit(1);
		}
	}
	return ads;
}

int main(int, char **argv) {
	using clock = std::chrono::steady_clock;
	recorded = atoll(argv[1]);
	ClassAdReconfig();
	auto slots = read(argv[3]), jobs = read(argv[4]);
	for (auto job : jobs)
		for (auto slot : slots) std::cout << IsAMatch(job, slot);
	size_t count = 0;
	auto began = clock::now();
	for (; clock::now() - began < std::chrono::duration<double>(atof(argv[2])); count += jobs.size() * slots.size())
		for (auto job : jobs)
			for (auto slot : slots) IsAMatch(job, slot);
	std::cout << " " << std::chrono::duration<double, std::nano>(clock::now() - began).count() / count << "\n";
}
