"""A run in a few lines of text."""

from collections import Counter

from manyseek.belief.leads import open_leads
from manyseek.report.assumptions import assumptions
from manyseek.report.findings import gaps
from manyseek.report.style import area, clock, count, ending, percent, team
from manyseek.runs.finds import finds
from manyseek.runs.run import Run

_MOST_REPORTS = 12


def headline(run: Run) -> list[str]:
    """The facts that head the picture and the text."""
    mission = run.mission
    facts = [team(run.team), area(mission.terrain.area.sum() * mission.grid.cell_m**2)]
    if run.is_simulated:
        facts = ["Rehearsal" if run.rehearsed else "Simulation", *facts, f"policy {run.policy}"]
    if run.truth:
        score = run.score()
        facts.append(f"{score['found']} of {count(score['targets'], 'target')} found")
        facts.append(count(score["false_reports"], "false report"))
    return facts


def summary_text(run: Run) -> str:
    belief = run.belief()
    reports = finds(belief, run.reports)
    lines = [", ".join(headline(run)) + "."]
    for find in reports[:_MOST_REPORTS]:
        place, when = find.place, f" at {clock(find.first.time_s)}" if find.first else ""
        status = "" if find.status == "reported" else f", {find.status}"
        lines.append(
            f"  Report {place.name}: {place.lat:.5f}, {place.lon:.5f}  {percent(place.probability)}{when}{status}"
        )
        lines += [f"    {place.extent}"] * bool(place.extent)
    if len(reports) > _MOST_REPORTS:
        lines.append(f"  and {len(reports) - _MOST_REPORTS} more")
    leads = open_leads(belief)
    stuck = [lead for lead in leads if lead.needs_a_person]
    lines += [f"  Lead {lead.name}: {lead.lat:.5f}, {lead.lon:.5f}  {lead.notes[0]}" for lead in stuck[:_MOST_REPORTS]]
    if len(stuck) > _MOST_REPORTS:
        lines.append(f"  and {len(stuck) - _MOST_REPORTS} more for a person to check")
    lines.append(
        f"After {clock(run.duration_s)}, the chance that {run.mission.target.one} in the area would have been found is "
        f"{percent(belief.detection_chance())}."
    )
    lines.append(assumptions(belief))
    if outside_share := run.mission.search.outside_share:
        lines.append(f"The mission gave a {percent(outside_share)} chance that a target is outside the area.")
    unsearched_m2 = sum(gap.area_m2 for gap in gaps(belief))
    lines.append(f"Left: {count(len(leads), 'open lead')}, and {area(unsearched_m2)} not searched.")
    endings = Counter(robot.ended for robot in run.robots.values())
    lines += [f"{ending(reason)} ({count(robots, 'robot')})." for reason, robots in endings.items()]
    return "\n".join(lines)
