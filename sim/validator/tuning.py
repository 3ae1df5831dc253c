"""The validator's tuning values. Each bears on verdicts, so a change needs a new rules version."""

from ...kernel.intmath import UNIT

# Credit
CLASSIC_BASE_CM = 1_200  # a hint may be a destination ahead, so the track can be this far out
CLASSIC_BASE_MS = 1_500  # at high speeds the base is the travel of this long instead
EXACT_BASE_CM = 100
EXACT_BASE_MS = 420  # one send interval, a frame and a tick
SLACK_MS_MAX = 4_000  # slack is at most the travel of this long
SLACK_CM_MIN = 1_800  # or this far, if that is more
DRIFT_PARTS = 2_000  # slack grows by one part in this of the travel, for a clock 500 ppm fast
PACE_PERCENT = 101  # over 100, so that a player who never rests still regains lost pace
EXACT_PACE_CM_MIN = 400
MOVE_INTERVAL_MS_MAX = 400  # a moving client sends this often, so a longer gap was spent standing
GRANT_CM_MAX = 100_000
DEFAULT_LOCK_MS, DEFAULT_ATTACK_CM, DEFAULT_SKILL_CM = 200, 300, 600  # of fight motions

# Clocks
DRIFT_US_PER_MS = 1  # lateness decays at 1,000 ppm: five times a poor clock, far below a cheat
BASELINE_MS = 1_000  # the quickest packet in this long sets the baseline; the first may be delayed
LATENESS_MS_MAX = 120_000
CATCH_UP_DECAY = 32  # time made up in a burst is forgotten at one part in this of real time
FAST_MS_MIN = 250  # a clock that has gained less is never called fast
GAIN_MS_MAX = 500  # a clock that gains more in one packet has been set, and is not running fast
GAIN_RATE_MAX = 4  # likewise one that gains more ms than this per ms in a burst
CARRY_MS_MAX = 300  # the most that a position is carried on for its packet's age

# Placements, gates and solids
TAKEN_CM = 20  # a packet that names a point this near a placement has taken it
RESYNC_UNACKED_MS_MAX = 45_000  # a resync unacknowledged for longer counts as a violation
ASTRAY_CM = 2_000  # a way round that adds more is a long one
STANDING_CM = 50  # a gated player's packet that names a point this near is standing still
ADOPT_RADIUS_CM = 300  # when only observing, a claim is adopted at a free spot within this
EXEMPTION_MS_MAX = 20_000  # how long one lasts, and how old a solid near the track may be for one
EXEMPTION_SOLIDS_MAX = 16  # further solids near one track are not considered
GUESS_ERROR_CM = 300  # how far a guessed track may be from its client
WALL_AHEAD_CM = 80  # a client that a wall holds up is this near it: a body and a frame's step
BODY_RADIUS_CM = 20  # a push or a teleport ends where a body of this radius fits
ROOM_STEP_CM, ROOM_REACH_CM = 30, 300  # or one step from there; a teleport looks this far for it

# Diagonal gaps
SLIP_CM = 15  # a straight way that passes this near an open gap leads through it
SLIPPED_CM_MIN = 4  # a claim less far past a closed gap may only have been rounded
GAP_TIP_CM = 10  # ground this near a closed gap along each axis counts as leading to it
GAP_REACH_CM, GAPS_MAX = 800, 32  # the gaps round a track and its waypoints that may explain a slip

# Claims
GRAZE_CM = 30  # a claim this far into a wall is taken for the nearest free point
BARRED_CM_MAX = 8  # a claim whose last stretch alone is barred, by this much, is accepted short
DETOUR_SLACK_CM = 30  # how much longer a straightened path may be than the client's own
WASTE_CM_MAX = 600  # the most distance wasted by guesses that excuses a claim that is too far
LONG_WAY_CM, STAY_MS = 1_000, 1_000  # so long a way to a nearby claim waits for so long a stay
FINE_STEP_CM, FINEST_STEP_CM = 25, 6  # lattices for gaps between shapes that cell centres miss
WAYPOINT_SPACING_CM = 600
RECENT_WAYPOINTS = 10  # only an appeal goes back along more
SURE_WAYPOINTS = 2  # kept once the client is known to be at the track, to lead out of a wedge

# Hints
GUESS_NUDGE_CM = 150  # a guess inside an obstacle moves to a free spot within this
ROT_SPREAD_PARTS = 23  # a rot byte is good to 2.5 degrees: one part in this to each side
TURNING_COSINE = UNIT * 9 // 10  # a change of heading of 26 degrees or more is a turn
LOOK_AHEAD_CM = 300  # a destination that moves along with its player is at least this far ahead
STRIDE_CM_MIN = 60  # any hint may move the track this far
OFF_COURSE_CM, OFF_COURSE_MS = 250, 550  # a track so far or so long short of a guess is held back
HELD_UP_CM = 30  # so is one this far short that stands still
SLIDE_POINTS_MAX = 4  # in a slide that a hint may follow

# Appeals
LOST_MS_MAX = 20_000  # a client to which the track finds no way for this long is corrected
TRAIL_SLACKS_MAX = 3  # so is one that the track trails by this many times the most slack
FOUND_CM = 50  # a track this near a claim is not lost, whatever is between the two
LATTICES_PERCENT = (100, 25, 200, 50, 400, 6, 2)  # of a cell; coarse reaches far, fine finds gaps
BESIDE_CM, BESIDE_HEADINGS = (4, 12, 30, 50), 8  # the rings of points tried round a claim
ON_THE_WAY_POINTS, AROUND_POINTS = 3, 16  # for a hint: on the way to its destination, and round it

# Searches, in nodes of about a microsecond each
NODES_MAX = 400  # for one search, which then gives its closest approach
HINT_NODES_MAX = 64
APPEAL_NODES_MAX = 2_000
GRAPH_NODE_COST = 16  # a node of the map's graph costs about this many
SEARCH_NODES_PER_S, SEARCH_NODES_BURST = 1_500, 4_000  # past this, a hidden claim is blocked
APPEAL_NODES_PER_S, APPEAL_NODES_BURST = 500, 12_000  # past this, an appeal's search fails
TICK_NODES_PER_MS = 400  # since the previous tick, because a stall leaves more packets to judge
CROWDED_NODES_BURST = 100  # a player's burst in a crowded tick; most honest searches are shorter
WAIT_MS_MAX = 5_000  # a packet that has waited this long is judged with the crowded burst
RANK_NODES = 1_000  # waiting players take turns in order of their debt, counted in these
REGIONS_NODES = 100  # the cost of asking whether two points are connected
OBSTACLE_NODES = 30  # the cost of finding free spots and lines of sight round a point
TIGHTEN_STEPS, TIGHTENED_CORNERS_MAX = 7, 8  # the effort spent on straightening a path
SLIDE_STEPS_MAX, SLIDE_STEP_MS, SLIDE_STEP_CM_MIN = 80, 40, 8
SLOWEST_SLIDE = 16  # a slide that makes less than one part in this of its step has ended
