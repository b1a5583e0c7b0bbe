"""A LangGraph team on one shared client. Only the last three lines know of warmstart."""

import json
import os
from pathlib import Path
from typing import Literal

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


class State(MessagesState):
    question: str
    answer: str


@tool
def calculate(a: float, operator: Literal["+", "-", "*", "/"], b: float) -> str:
    """Do one step of arithmetic."""
    if operator == "/":
        return str(a / b) if b else "Error: division by zero."
    return str({"+": a + b, "-": a - b, "*": a * b}[operator])


model = ChatOpenAI(model="gpt-5.4")


def planner(state: State) -> dict:
    prompt = SystemMessage("You are the planner. List the steps that solve the problem, and do no arithmetic.")
    plan = model.invoke([prompt, HumanMessage(state["question"])])
    return {"messages": [HumanMessage(f"{state['question']}\n\nPlan:\n{plan.text}")]}


def solver(state: State) -> dict:
    prompt = SystemMessage("You are the solver. Follow the plan with the calculator, and then state the result.")
    return {"messages": [model.bind_tools([calculate]).invoke([prompt, *state["messages"]])]}


def reporter(state: State) -> dict:
    prompt = SystemMessage("You are the reporter. Reply with the solver's final number, and nothing else.")
    return {"answer": model.invoke([prompt, HumanMessage(state["messages"][-1].text)]).text}


builder = StateGraph(State)
builder.add_node(planner)
builder.add_node(solver)
builder.add_node("tools", ToolNode([calculate]))
builder.add_node(reporter)
builder.add_edge(START, "planner")
builder.add_edge("planner", "solver")
builder.add_conditional_edges("solver", tools_condition, {"tools": "tools", END: "reporter"})
builder.add_edge("tools", "solver")
builder.add_edge("reporter", END)
graph = builder.compile()

task = json.loads(Path(os.environ["WARMSTART_TASK"]).read_text())
result = graph.invoke({"question": task["question"]})
Path(os.environ["WARMSTART_ANSWER"]).write_text(result["answer"])
